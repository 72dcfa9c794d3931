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

//# EACH_UNARY_OP
GRAFT_UNARY(EACH_UNARY_OP)

//# EACH_BINARY_OP
GRAFT_BINARY(T, EACH_BINARY_OP)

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
