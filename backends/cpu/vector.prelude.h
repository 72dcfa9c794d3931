// The CPU's vectors, and the ways to make them and to move their lanes.
//
// The CPU prelude is written in the vector types of GCC and Clang. Where those
// give poor code it names the instruction in `asm`, which both compilers spell
// alike, and whose operands choose their own register width.

#define GRAFT_INLINE inline __attribute__((always_inline))
#if defined(__AVX2__) && defined(__FMA__) && defined(__F16C__) && \
    defined(__BMI2__)
#define GRAFT_AVX2 1
#if defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define GRAFT_AVX512 1
#endif
#endif

//# GRAFT_UNROLL
#define GRAFT_UNROLL _Pragma("GCC unroll 64")

//# Vec Raw
#if GRAFT_AVX512
constexpr int kRegisterBytes = 64;
#elif GRAFT_AVX2
constexpr int kRegisterBytes = 32;
#else
constexpr int kRegisterBytes = 16;
#endif
// Vectors that don't fit a register are only right, not fast.
template <typename T, int N>
constexpr bool kFits = N * sizeof(T) <= kRegisterBytes;

template <bool kFirst, typename A, typename B>
struct Choice {
  using Type = A;
};
template <typename A, typename B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool kFirst, typename A, typename B>
using Choose = typename Choice<kFirst, A, B>::Type;

// A short vector is padded to the 16 bytes of the smallest register. Its extra
// lanes hold anything.
template <typename T, int N>
struct Vec {
  using Stored = Choose<kIsHalf<T>, u16, T>;
  typedef Stored Raw
      __attribute__((vector_size(N * sizeof(T) < 16 ? 16 : N * sizeof(T))));
  Raw raw;
};
template <typename T, int N>
using Raw = typename Vec<T, N>::Raw;

template <int N>
struct Vec<bool, N> {
#if GRAFT_AVX512
  // A bit for each lane, as in a mask register.
  using Raw = typename Integers<N <= 16 ? 2 : N / 8>::Unsigned;
#else
  // All ones or all zeros, in lanes as wide as the widest that fit.
  static constexpr int kBytes = N < kRegisterBytes ? kRegisterBytes / N : 1;
  using Stored = typename Integers<(kBytes < 8 ? kBytes : 8)>::Signed;
  using Raw = typename Vec<Stored, N>::Raw;
#endif
  Raw raw;
};

//# GRAFT_RETURN_EACH_LANE
// The slow way to compute a Vec<T, N>, from an expression of the lane `l`.
#define GRAFT_RETURN_EACH_LANE(T, ...)                   \
  Vec<T, N> each{};                                      \
  for (int l = 0; l < N; ++l) each.raw[l] = __VA_ARGS__; \
  return each

//# LaneList AllLanes
template <typename, int... kLanes>
struct LaneList {};
#ifdef __clang__
template <int N>
using AllLanes = __make_integer_seq<LaneList, int, N>;
#else
template <int N>
using AllLanes = LaneList<int, __integer_pack(N)...>;
#endif

//# Splat
template <int N, typename T>
GRAFT_INLINE Vec<T, N> Splat(T x) {
  if constexpr (kIsBool<T>) {
    return {Raw<T, N>(Raw<T, N>{} - i8(x))};
  } else if constexpr (kIsHalf<T>) {
    return {x.bits - Raw<T, N>{}};
  } else {
    return {x - Raw<T, N>{}};  // Unlike adding zero, this keeps -0.
  }
}

//# Ramp
template <typename T, int... kLanes>
GRAFT_INLINE Vec<T, sizeof...(kLanes)> RampOver(LaneList<int, kLanes...>,
                                                T first, T step) {
  constexpr int N = sizeof...(kLanes);
  using U = Unsigned<T>;
  return {Raw<T, N>(U(first) + U(step) * Raw<U, N>{kLanes...})};
}
template <int N, typename T>
GRAFT_INLINE Vec<T, N> Ramp(T first, T step) {
  return RampOver(AllLanes<N>{}, first, step);
}

//# Generate
template <typename T, int N, typename F, int... kLanes>
__attribute__((flatten)) GRAFT_INLINE Vec<T, N> GenerateOver(
    LaneList<int, kLanes...>, F f) {
  if constexpr (kIsBool<T>) {
    return IsNonZero(Vec<u8, N>{Raw<u8, N>{T(f(kLanes))...}});
  } else if constexpr (kIsHalf<T>) {
    return {Raw<T, N>{f(kLanes).bits...}};
  } else {
    return {Raw<T, N>{T(f(kLanes))...}};
  }
}
template <typename T, int N, typename F>
GRAFT_INLINE Vec<T, N> Generate(F f) {
  return GenerateOver<T, N>(AllLanes<N>{}, f);
}

//# Lane
template <typename T, int N>
GRAFT_INLINE T Lane(Vec<T, N> v, int l) {
  if constexpr (!kIsBool<T>) {
    return T{v.raw[l]};
  } else {
#if GRAFT_AVX512
    return v.raw >> l & 1;
#else
    return v.raw[l];
#endif
  }
}

//# GRAFT_SHUFFLE
// For raw vectors with no padding.
#ifdef __clang__
#define GRAFT_SHUFFLE(T, N, a, b, ...) \
  __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define GRAFT_SHUFFLE(T, N, a, b, ...) \
  __builtin_shuffle(a, b, Raw<Unsigned<T>, N>{__VA_ARGS__})
#endif

//# Shuffle
template <int... kFrom, typename T, int N>
GRAFT_INLINE Vec<T, N> Shuffle(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return IsNonZero(Shuffle<kFrom...>(BoolsToBytes(a), BoolsToBytes(b)));
  } else {
#ifdef __clang__
    return {Raw<T, N>{(kFrom < N ? a : b).raw[kFrom % N]...}};
#else
    constexpr int kPadded = sizeof(a) / sizeof(T);
    return {__builtin_shuffle(
        a.raw, b.raw, Raw<Unsigned<T>, N>{kFrom / N * kPadded + kFrom % N...})};
#endif
  }
}

//# BitcastConvert
template <typename To, typename From, int N>
GRAFT_INLINE Vec<To, N> BitcastConvert(Vec<From, N> x) {
  return {Raw<To, N>(x.raw)};
}
