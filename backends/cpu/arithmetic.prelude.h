// The exact ops on vectors, and on scalars where the shared prelude leaves them
// to the target.

//# Modular
// Lanes whose arithmetic can't overflow.
template <typename T, int N>
using Modular = Raw<Choose<kIsFloat<T>, T, Unsigned<T>>, N>;

//# Add
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Add(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return Or(a, b);
  } else {
    return {Raw<T, N>(Modular<T, N>(a.raw) + Modular<T, N>(b.raw))};
  }
}

//# Subtract
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Subtract(Vec<T, N> a, Vec<T, N> b) {
  return {Raw<T, N>(Modular<T, N>(a.raw) - Modular<T, N>(b.raw))};
}

//# Multiply
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Multiply(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return And(a, b);
  } else {
    return {Raw<T, N>(Modular<T, N>(a.raw) * Modular<T, N>(b.raw))};
  }
}

//# MultiplyAdd
template <typename T>
GRAFT_INLINE T MultiplyAdd(T a, T b, T c) {
  if constexpr (!kHasFma) {
    return a * b + c;
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
}
template <typename T, int N>
GRAFT_INLINE Vec<T, N> MultiplyAdd(Vec<T, N> a, Vec<T, N> b, Vec<T, N> c) {
  if constexpr (kFits<T, N>) {
    return {Fma(a.raw, b.raw, c.raw)};
  } else {
    GRAFT_RETURN_EACH_LANE(T, MultiplyAdd<T>(a.raw[l], b.raw[l], c.raw[l]));
  }
}

//# Negate
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Negate(Vec<T, N> a) {
  return {Raw<T, N>(-Modular<T, N>(a.raw))};
}

//# Abs
GRAFT_INLINE f32 Abs(f32 a) { return __builtin_fabsf(a); }
GRAFT_INLINE f64 Abs(f64 a) { return __builtin_fabs(a); }
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Abs(Vec<T, N> a) {
  if constexpr (kIsFloat<T>) {
    return {Magnitude(a.raw)};
  } else {
    return {a.raw < 0 ? Negate(a).raw : a.raw};
  }
}

//# Divide
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Divide(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsFloat<T>) {
    return {a.raw / b.raw};
  } else {
    const Raw<T, N> zero{};
    auto traps = b.raw == 0;
    if constexpr (kIsSigned<T>) traps |= (a.raw == kLowest<T>)&(b.raw == -1);
    const Vec<T, N> divisor = {traps ? zero + 1 : b.raw};
    // Compilers turn a constant divisor into a product. Otherwise floats of
    // twice the width are exact enough, and have a vector instruction.
    if (sizeof(T) == 8 || __builtin_constant_p(b.raw)) {
      a.raw /= divisor.raw;
    } else if constexpr (sizeof(T) < 8) {
      using F = Choose<sizeof(T) == 4, f64, f32>;
      a = CastLanes<T>(Divide(CastLanes<F>(a), CastLanes<F>(divisor)));
    }
    return {b.raw == 0 ? ~zero : a.raw};
  }
}

//# Remainder
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Remainder(Vec<T, N> a, Vec<T, N> b) {
  return Subtract(a, Multiply(Divide(a, b), b));
}

template <typename V>
GRAFT_INLINE V FloatRemainder(V a, V b) {
  // While the quotient is small, it is right or one too large, and what is left
  // is exact.
  const V size = Magnitude(a), divisor = Magnitude(b);
  const V quotient = Round<kTowardZero>(size / divisor);
  V rest = Fma(-quotient, divisor, size);
  rest = TimesSignOf(rest < 0 ? rest + divisor : rest, a);
  const V limit = GRAFT_ALL(1ll << kMantissaBits<V>);
  if (kHasFma && AllBelow(rest == rest ? quotient : limit, limit)) return rest;
  for (u32 l = 0; l < sizeof(a) / sizeof(a[0]); ++l) {
    a[l] =
        kIsSingle<V> ? __builtin_fmodf(a[l], b[l]) : __builtin_fmod(a[l], b[l]);
  }
  return a;
}
GRAFT_BINARY(Remainder, FloatRemainder)

//# Maximum
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Maximum(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return Or(a, b);
  } else {
    return {a.raw > b.raw ? a.raw : b.raw};
  }
}
// The two orders differ only for a NaN, whose bits survive an OR, and for two
// zeros, whose signs need an AND.
template <typename V>
GRAFT_INLINE V FloatMaximum(V a, V b) {
  using I = IntegersLike<V>;
  I one = I(Greater(a, b));
  const I other = I(Greater(b, a)), sign = I(-V{});
#if GRAFT_AVX512
  asm("vpternlogd $0xD4, %2, %1, %0" : "+v"(one) : "v"(other), "v"(sign));
  return V(one);
#else
  return V((one | other) ^ ((one ^ other) & sign));
#endif
}
GRAFT_BINARY(Maximum, FloatMaximum)

//# Minimum
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Minimum(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return And(a, b);
  } else {
    return {a.raw < b.raw ? a.raw : b.raw};
  }
}
// The two orders differ only for a NaN or a -0, whose bits survive an OR.
template <typename V>
GRAFT_INLINE V FloatMinimum(V a, V b) {
  return V(IntegersLike<V>(Lesser(a, b)) | IntegersLike<V>(Lesser(b, a)));
}
GRAFT_BINARY(Minimum, FloatMinimum)

//# Sqrt
GRAFT_INLINE f32 Sqrt(f32 x) { return __builtin_sqrtf(x); }
GRAFT_INLINE f64 Sqrt(f64 x) { return __builtin_sqrt(x); }
GRAFT_UNARY(Sqrt, SquareRoot)

//# Floor
GRAFT_UNARY(Floor, Round<kDownward>)

//# Ceil
GRAFT_UNARY(Ceil, Round<kUpward>)

//# RoundNearestEven
GRAFT_UNARY(RoundNearestEven, Round<kToNearestEven>)

//# RoundNearestAfz
template <typename V>
GRAFT_INLINE V RoundAwayFromZero(V x) {
  const V below_half = V(IntegersLike<V>(GRAFT_ALL(0.5)) - 1);
  return Round<kTowardZero>(x + TimesSignOf(below_half, x));
}
GRAFT_UNARY(RoundNearestAfz, RoundAwayFromZero)
