// The steps that float ops are built from. V is a raw vector of f32 or f64 that
// fits a register.

//# Element IntegersLike kIsSingle kMantissaBits kBias kInfinity
template <typename V>
using Element = decltype(+V{}[0]);
template <typename V>
constexpr bool kIsSingle = sizeof(Element<V>) == 4;
template <typename V>
constexpr int kMantissaBits = kIsSingle<V> ? 23 : 52;
template <typename V>
constexpr int kBias = kIsSingle<V> ? 127 : 1023;
template <typename V>
using IntegersLike = decltype(V{} < V{});
constexpr f32 kInfinity = __builtin_inff();

//# GRAFT_FLOAT_ASM
// One instruction, in its form for the lanes of V.
#if GRAFT_AVX2
#define GRAFT_FLOAT_ASM(name, operands, ...) \
  if constexpr (kIsSingle<V>)                \
    asm(name "ps " operands : __VA_ARGS__);  \
  else                                       \
    asm(name "pd " operands : __VA_ARGS__)
#elif defined(__aarch64__)
#define GRAFT_FLOAT_ASM(name, x)         \
  if constexpr (kIsSingle<V>)            \
    asm(name " %0.4s, %0.4s" : "+w"(x)); \
  else                                   \
    asm(name " %0.2d, %0.2d" : "+w"(x))
#endif

//# GRAFT_UNARY
// Defines an op from a function of a register. A scalar goes through the same
// function, so it gets the same bits.
#define GRAFT_UNARY(Name, Function)                 \
  template <typename T>                             \
  GRAFT_INLINE T Name(T x) {                        \
    return Function(x - Raw<T, 1>{})[0];            \
  }                                                 \
  template <typename T, int N>                      \
  GRAFT_INLINE Vec<T, N> Name(Vec<T, N> x) {        \
    if constexpr (kFits<T, N>) {                    \
      return {Function(x.raw)};                     \
    } else {                                        \
      GRAFT_RETURN_EACH_LANE(T, Name(T(x.raw[l]))); \
    }                                               \
  }

//# GRAFT_BINARY
// Likewise. The templates put off the work until they are called, and they are
// more specialised than any that integers have.
#define GRAFT_BINARY_FOR(T, Name, Function)                      \
  template <int N = 1>                                           \
  GRAFT_INLINE T Name(T a, T b) {                                \
    return Function(a - Raw<T, N>{}, b - Raw<T, N>{})[0];        \
  }                                                              \
  template <int N>                                               \
  GRAFT_INLINE Vec<T, N> Name(Vec<T, N> a, Vec<T, N> b) {        \
    if constexpr (kFits<T, N>) {                                 \
      return {Function(a.raw, b.raw)};                           \
    } else {                                                     \
      GRAFT_RETURN_EACH_LANE(T, Name(T(a.raw[l]), T(b.raw[l]))); \
    }                                                            \
  }
#define GRAFT_BINARY(Name, Function)    \
  GRAFT_BINARY_FOR(f32, Name, Function) \
  GRAFT_BINARY_FOR(f64, Name, Function)

//# Fma kHasFma
#if GRAFT_AVX2 || defined(__aarch64__)
constexpr bool kHasFma = true;
#else
constexpr bool kHasFma = false;
#endif
template <typename V>
GRAFT_INLINE V Fma(V a, V b, V c) {
#if GRAFT_AVX2 && defined(__clang__)
#pragma clang fp contract(on)
  return a * b + c;
#elif GRAFT_AVX2
  if constexpr (kIsSingle<V>) {
    if constexpr (sizeof(V) == 16) return __builtin_ia32_vfmaddps(a, b, c);
    if constexpr (sizeof(V) == 32) return __builtin_ia32_vfmaddps256(a, b, c);
    if constexpr (sizeof(V) == 64) {
      return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
    }
  } else {
    if constexpr (sizeof(V) == 16) return __builtin_ia32_vfmaddpd(a, b, c);
    if constexpr (sizeof(V) == 32) return __builtin_ia32_vfmaddpd256(a, b, c);
    if constexpr (sizeof(V) == 64) {
      return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4);
    }
  }
#elif defined(__aarch64__)
  if constexpr (kIsSingle<V>) {
    asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
  } else {
    asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
  }
  return c;
#else
  return a * b + c;
#endif
}

//# GRAFT_ALL
// A constant in every lane of a V.
#define GRAFT_ALL(...) (Element<V>(__VA_ARGS__) - V{})

//# Polynomial
// The highest power comes first.
template <typename V, typename... C>
GRAFT_INLINE V Polynomial(V x, Element<V> highest, C... others) {
  V sum = GRAFT_ALL(highest);
  ((sum = Fma(sum, x, GRAFT_ALL(others))), ...);
  return sum;
}

//# Lesser
// Gives b if either is NaN.
template <typename V>
GRAFT_INLINE V Lesser(V a, V b) {
#if GRAFT_AVX2
  GRAFT_FLOAT_ASM("vmin", "%2, %1, %0", "=v"(a) : "v"(a), "v"(b));
  return a;
#else
  return a < b ? a : b;
#endif
}

//# Greater
// Gives b if either is NaN.
template <typename V>
GRAFT_INLINE V Greater(V a, V b) {
#if GRAFT_AVX2
  GRAFT_FLOAT_ASM("vmax", "%2, %1, %0", "=v"(a) : "v"(a), "v"(b));
  return a;
#else
  return a > b ? a : b;
#endif
}

//# Magnitude
template <typename V>
GRAFT_INLINE V Magnitude(V x) {
  return V(IntegersLike<V>(x) & ~IntegersLike<V>(-V{}));
}

//# TimesSignOf
template <typename V>
GRAFT_INLINE V TimesSignOf(V x, V sign) {
  using I = IntegersLike<V>;
  return V(I(x) ^ (I(sign) & I(-V{})));
}

//# AllBelow
// False if a lane is NaN.
template <typename V>
GRAFT_INLINE bool AllBelow(V x, V limit) {
  u32 others = 0;
#if GRAFT_AVX512
  GRAFT_FLOAT_ASM("vcmpnlt", "%2, %1, %0", "=k"(others) : "v"(x), "v"(limit));
#elif GRAFT_AVX2
  GRAFT_FLOAT_ASM("vmovmsk", "%1, %0", "=r"(others) : "v"(~(x < limit)));
#else
  const Raw<u64, 2> lanes = Raw<u64, 2>(~(x < limit));
  others = (lanes[0] | lanes[1]) != 0;
#endif
  return others == 0;
}

//# SquareRoot
template <typename V>
GRAFT_INLINE V SquareRoot(V x) {
#if GRAFT_AVX2
  GRAFT_FLOAT_ASM("vsqrt", "%1, %0", "=v"(x) : "v"(x));
#elif defined(__aarch64__)
  GRAFT_FLOAT_ASM("fsqrt", x);
#else
  for (u32 l = 0; l < sizeof(x) / sizeof(x[0]); ++l)
    x[l] = __builtin_sqrt(x[l]);
#endif
  return x;
}

//# Rounding Round
// The values are x86's.
enum Rounding { kToNearestEven, kDownward, kUpward, kTowardZero };

template <Rounding kMode, typename V>
GRAFT_INLINE V Round(V x) {
#if GRAFT_AVX512
  GRAFT_FLOAT_ASM("vrndscale", "%2, %1, %0", "=v"(x) : "v"(x), "n"(kMode + 8));
#elif GRAFT_AVX2
  GRAFT_FLOAT_ASM("vround", "%2, %1, %0", "=v"(x) : "v"(x), "n"(kMode + 8));
#elif defined(__aarch64__)
  if constexpr (kMode == kToNearestEven) {
    GRAFT_FLOAT_ASM("frintn", x);
  }
  if constexpr (kMode == kDownward) {
    GRAFT_FLOAT_ASM("frintm", x);
  }
  if constexpr (kMode == kUpward) {
    GRAFT_FLOAT_ASM("frintp", x);
  }
  if constexpr (kMode == kTowardZero) {
    GRAFT_FLOAT_ASM("frintz", x);
  }
#else
  // From here up every float is whole, so adding this rounds.
  const V whole = GRAFT_ALL(1ll << kMantissaBits<V>);
  const V size = Magnitude(x);
  V rounded = size < whole ? size + whole - whole : size;
  auto too_far = rounded > size;
  if constexpr (kMode == kDownward || kMode == kUpward) {
    const auto outward = kMode == kUpward ? x > 0 : x < 0;
    rounded = outward & (rounded < size) ? rounded + 1 : rounded;
    too_far &= ~outward;
  }
  if constexpr (kMode != kToNearestEven)
    rounded = too_far ? rounded - 1 : rounded;
  x = TimesSignOf(rounded, x);
#endif
  return x;
}
