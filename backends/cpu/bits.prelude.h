// The ops that only integers have.

//# ShiftLeft
template <typename T, int N>
GRAFT_INLINE Vec<T, N> ShiftLeft(Vec<T, N> a, Vec<T, N> b) {
  using U = Raw<Unsigned<T>, N>;
  const U shifted = U(a.raw) << (U(b.raw) & (kBits<T> - 1));
  return {Raw<T, N>(U(b.raw) < kBits<T> ? shifted : U{})};
}

//# ShiftRightLogical
template <typename T, int N>
GRAFT_INLINE Vec<T, N> ShiftRightLogical(Vec<T, N> a, Vec<T, N> b) {
  using U = Raw<Unsigned<T>, N>;
  const U shifted = U(a.raw) >> (U(b.raw) & (kBits<T> - 1));
  return {Raw<T, N>(U(b.raw) < kBits<T> ? shifted : U{})};
}

//# ShiftRightArithmetic
template <typename T, int N>
GRAFT_INLINE Vec<T, N> ShiftRightArithmetic(Vec<T, N> a, Vec<T, N> b) {
  using U = Raw<Unsigned<T>, N>;
  using S = Raw<Signed<T>, N>;
  const U most = U{} + (kBits<T> - 1);
  return {Raw<T, N>(S(a.raw) >> S(U(b.raw) < most ? U(b.raw) : most))};
}

//# MultiplyHigh
GRAFT_INLINE u64 MultiplyHigh(u64 a, u64 b) {
  return u64((unsigned __int128)a * b >> 64);
}
// Multiplies the lower halves of the lanes, whose type is Half.
template <typename Half, typename W>
GRAFT_INLINE W MultiplyLowHalves(W a, W b) {
#if GRAFT_AVX2
  if constexpr (sizeof(Half) == 4 && sizeof(W) <= kRegisterBytes) {
    asm("vpmuludq %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
  }
#endif
  return (a & Half(-1)) * (b & Half(-1));
}
template <typename T, int N>
GRAFT_INLINE Vec<T, N> MultiplyHigh(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (sizeof(T) == 8) {
    GRAFT_RETURN_EACH_LANE(T, MultiplyHigh(T(a.raw[l]), T(b.raw[l])));
  } else {
    using Pair = typename Integers<2 * sizeof(T)>::Unsigned;
    using W = Raw<Pair, N / 2>;
    const W even = MultiplyLowHalves<T>(W(a.raw), W(b.raw));
    const W odd =
        MultiplyLowHalves<T>(W(a.raw) >> kBits<T>, W(b.raw) >> kBits<T>);
    return {Raw<T, N>(even >> kBits<T> | (odd & Pair(~Pair(T(-1)))))};
  }
}

//# Popcnt
// X is U or a raw vector of it. Compilers know this idiom on scalars, and their
// builtin would need a library on some processors.
template <typename U, typename X>
GRAFT_INLINE X CountOnes(X x) {
  constexpr U kAll = U(-1);
  x -= x >> 1 & U(kAll / 3);
  x = (x & U(kAll / 5)) + (x >> 2 & U(kAll / 5));
  x = (x + (x >> 4)) & U(kAll / 17);
  return X(x * U(kAll / 255)) >> (kBits<U> - 8);
}
template <typename T>
GRAFT_INLINE T Popcnt(T a) {
  return T(CountOnes<Wrapping<T>>(Wrapping<T>(Unsigned<T>(a))));
}
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Popcnt(Vec<T, N> a) {
#if GRAFT_AVX512 && defined(__AVX512VPOPCNTDQ__)
  if constexpr (kFits<T, N> && sizeof(T) >= 4) {
    if constexpr (sizeof(T) == 4) asm("vpopcntd %0, %0" : "+v"(a.raw));
    if constexpr (sizeof(T) == 8) asm("vpopcntq %0, %0" : "+v"(a.raw));
    return a;
  }
#endif
  return {Raw<T, N>(CountOnes<Unsigned<T>>(Raw<Unsigned<T>, N>(a.raw)))};
}

//# CountLeadingZeros
template <typename T>
GRAFT_INLINE T CountLeadingZeros(T a) {
  return a == 0 ? kBits<T> : __builtin_clzll(Unsigned<T>(a)) - (64 - kBits<T>);
}
template <typename T, int N>
GRAFT_INLINE Vec<T, N> CountLeadingZeros(Vec<T, N> a) {
#if GRAFT_AVX512 && defined(__AVX512CD__)
  if constexpr (kFits<T, N> && sizeof(T) >= 4) {
    if constexpr (sizeof(T) == 4) asm("vplzcntd %0, %0" : "+v"(a.raw));
    if constexpr (sizeof(T) == 8) asm("vplzcntq %0, %0" : "+v"(a.raw));
    return a;
  }
#endif
  auto smeared = Raw<Unsigned<T>, N>(a.raw);
  GRAFT_UNROLL
  for (int shift = 1; shift < kBits<T>; shift *= 2) smeared |= smeared >> shift;
  return Popcnt(Vec<T, N>{Raw<T, N>(~smeared)});
}

//# Power
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Power(Vec<T, N> a, Vec<T, N> b) {
  GRAFT_RETURN_EACH_LANE(T, Power(T(a.raw[l]), T(b.raw[l])));
}
