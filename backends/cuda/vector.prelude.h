// Vectors. A lane is a register of one thread, so ops go lane by lane.

//# Vec
template <typename T, int N>
struct Vec {
  T lanes[N];
};

//# Generate
template <typename T, int N, typename F>
GRAFT_INLINE Vec<T, N> Generate(F f) {
  Vec<T, N> v;
  GRAFT_UNROLL
  for (int l = 0; l < N; ++l) v.lanes[l] = f(l);
  return v;
}

//# Splat
template <int N, typename T>
GRAFT_INLINE Vec<T, N> Splat(T x) {
  return Generate<T, N>([=](int) { return x; });
}

//# Ramp
template <int N, typename T>
GRAFT_INLINE Vec<T, N> Ramp(T first, T step) {
  return Generate<T, N>(
      [=](int l) { return T(Wrapping<T>(first) + Wrapping<T>(step) * l); });
}

//# Lane
template <typename T, int N>
GRAFT_INLINE T Lane(const Vec<T, N>& v, int l) {
  return v.lanes[l];
}

//# AnyLane
template <int N>
GRAFT_INLINE bool AnyLane(Vec<bool, N> mask) {
  bool any = false;
  GRAFT_UNROLL
  for (int l = 0; l < N; ++l) any |= mask.lanes[l];
  return any;
}

//# Shuffle
template <int... kLanes, typename T, int N>
GRAFT_INLINE Vec<T, N> Shuffle(Vec<T, N> a, Vec<T, N> b) {
  return {{(kLanes < N ? a : b).lanes[kLanes % N]...}};
}

//# Select
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Select(Vec<bool, N> c, Vec<T, N> a, Vec<T, N> b) {
  return Generate<T, N>(
      [&](int l) { return Select(c.lanes[l], a.lanes[l], b.lanes[l]); });
}

//# Convert
template <typename To, typename T, int N>
GRAFT_INLINE Vec<To, N> Convert(Vec<T, N> a) {
  return Generate<To, N>([&](int l) { return Convert<To>(a.lanes[l]); });
}

//# BitcastConvert
template <typename To, typename T, int N>
GRAFT_INLINE Vec<To, N> BitcastConvert(Vec<T, N> a) {
  return Generate<To, N>([&](int l) { return BitCast<To>(a.lanes[l]); });
}

//# MultiplyAdd
template <typename T, int N>
GRAFT_INLINE Vec<T, N> MultiplyAdd(Vec<T, N> a, Vec<T, N> b, Vec<T, N> c) {
  return Generate<T, N>(
      [&](int l) { return MultiplyAdd(a.lanes[l], b.lanes[l], c.lanes[l]); });
}

//# GRAFT_UNARY
#define GRAFT_UNARY(Op)                                           \
  template <typename T, int N>                                    \
  GRAFT_INLINE Vec<T, N> Op(Vec<T, N> a) {                        \
    return Generate<T, N>([&](int l) { return Op(a.lanes[l]); }); \
  }

//# GRAFT_BINARY
#define GRAFT_BINARY(Result, Op)                             \
  template <typename T, int N>                               \
  GRAFT_INLINE Vec<Result, N> Op(Vec<T, N> a, Vec<T, N> b) { \
    return Generate<Result, N>(                              \
        [&](int l) { return Op(a.lanes[l], b.lanes[l]); });  \
  }

//# Abs
GRAFT_UNARY(Abs)
//# Cbrt
GRAFT_UNARY(Cbrt)
//# Ceil
GRAFT_UNARY(Ceil)
//# Cos
GRAFT_UNARY(Cos)
//# CountLeadingZeros
GRAFT_UNARY(CountLeadingZeros)
//# Erf
GRAFT_UNARY(Erf)
//# Exp
GRAFT_UNARY(Exp)
//# Expm1
GRAFT_UNARY(Expm1)
//# Floor
GRAFT_UNARY(Floor)
//# Log
GRAFT_UNARY(Log)
//# Log1p
GRAFT_UNARY(Log1p)
//# Logistic
GRAFT_UNARY(Logistic)
//# Negate
GRAFT_UNARY(Negate)
//# Not
GRAFT_UNARY(Not)
//# Popcnt
GRAFT_UNARY(Popcnt)
//# RoundNearestAfz
GRAFT_UNARY(RoundNearestAfz)
//# RoundNearestEven
GRAFT_UNARY(RoundNearestEven)
//# Rsqrt
GRAFT_UNARY(Rsqrt)
//# Sin
GRAFT_UNARY(Sin)
//# Sqrt
GRAFT_UNARY(Sqrt)
//# Tan
GRAFT_UNARY(Tan)
//# Tanh
GRAFT_UNARY(Tanh)

//# Add
GRAFT_BINARY(T, Add)
//# And
GRAFT_BINARY(T, And)
//# Atan2
GRAFT_BINARY(T, Atan2)
//# Divide
GRAFT_BINARY(T, Divide)
//# Maximum
GRAFT_BINARY(T, Maximum)
//# Minimum
GRAFT_BINARY(T, Minimum)
//# Multiply
GRAFT_BINARY(T, Multiply)
//# MultiplyHigh
GRAFT_BINARY(T, MultiplyHigh)
//# Or
GRAFT_BINARY(T, Or)
//# Power
GRAFT_BINARY(T, Power)
//# Remainder
GRAFT_BINARY(T, Remainder)
//# ShiftLeft
GRAFT_BINARY(T, ShiftLeft)
//# ShiftRightArithmetic
GRAFT_BINARY(T, ShiftRightArithmetic)
//# ShiftRightLogical
GRAFT_BINARY(T, ShiftRightLogical)
//# Subtract
GRAFT_BINARY(T, Subtract)
//# Xor
GRAFT_BINARY(T, Xor)

//# CompareEQ
GRAFT_BINARY(bool, CompareEQ)
//# CompareNE
GRAFT_BINARY(bool, CompareNE)
//# CompareLT
GRAFT_BINARY(bool, CompareLT)
//# CompareLE
GRAFT_BINARY(bool, CompareLE)
//# CompareGT
GRAFT_BINARY(bool, CompareGT)
//# CompareGE
GRAFT_BINARY(bool, CompareGE)
