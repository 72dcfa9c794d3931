// C's casts between vectors of numbers. Lanes of different widths need help,
// since GCC 12 converts them in many pieces.

//# CastLanes
#if GRAFT_AVX2 && !GRAFT_AVX512
// Moves the first of each kRatio lanes to the front.
template <int kRatio, typename T, int N, int... kLanes>
GRAFT_INLINE Vec<T, N / kRatio> PackLanes(LaneList<int, kLanes...>,
                                          Vec<T, N> x) {
  x = Shuffle<kLanes * kRatio % N...>(x, x);
  Vec<T, N / kRatio> front;
  __builtin_memcpy(&front, &x, sizeof(front));
  return front;
}
#endif

#define GRAFT_CAST_IF(condition, instruction)                   \
  if constexpr (condition) {                                    \
    asm(instruction " %1, %0" : "=v"(result.raw) : "v"(x.raw)); \
    return result;                                              \
  } else
#define GRAFT_RESIZE_IF(from, to, condition, instruction)              \
  GRAFT_CAST_IF(sizeof(From) == from && sizeof(To) == to && condition, \
                instruction)
#define GRAFT_WIDEN(condition, prefix)          \
  GRAFT_RESIZE_IF(1, 2, condition, prefix "bw") \
  GRAFT_RESIZE_IF(1, 4, condition, prefix "bd") \
  GRAFT_RESIZE_IF(1, 8, condition, prefix "bq") \
  GRAFT_RESIZE_IF(2, 4, condition, prefix "wd") \
  GRAFT_RESIZE_IF(2, 8, condition, prefix "wq") \
  GRAFT_RESIZE_IF(4, 8, condition, prefix "dq")

// A float must be in the range of the integer type that it is cast to.
template <typename To, typename From, int N>
GRAFT_INLINE Vec<To, N> CastLanes(Vec<From, N> x) {
  constexpr bool kFast = kFits<To, N> && kFits<From, N>;
  constexpr bool kIntegers = !kIsFloat<To> && !kIsFloat<From>;
  Vec<To, N> result{};
  // clang-format off
#if GRAFT_AVX2
  GRAFT_WIDEN(kFast && kIntegers && kIsSigned<From>, "vpmovsx")
  GRAFT_WIDEN(kFast && kIntegers, "vpmovzx")
  GRAFT_RESIZE_IF(4, 8, (kFast && kIsFloat<From> && kIsFloat<To>), "vcvtps2pd")
  GRAFT_RESIZE_IF(8, 4, (kFast && kIsFloat<From> && kIsFloat<To>), "vcvtpd2ps")
  GRAFT_RESIZE_IF(4, 8, (kFast && kIsSame<From, i32>), "vcvtdq2pd")
  GRAFT_RESIZE_IF(8, 4, (kFast && kIsFloat<From> && kIsSigned<To>), "vcvttpd2dq")
#endif
#if GRAFT_AVX512
  GRAFT_RESIZE_IF(2, 1, kFast && kIntegers, "vpmovwb")
  GRAFT_RESIZE_IF(4, 1, kFast && kIntegers, "vpmovdb")
  GRAFT_RESIZE_IF(8, 1, kFast && kIntegers, "vpmovqb")
  GRAFT_RESIZE_IF(4, 2, kFast && kIntegers, "vpmovdw")
  GRAFT_RESIZE_IF(8, 2, kFast && kIntegers, "vpmovqw")
  GRAFT_RESIZE_IF(8, 4, kFast && kIntegers, "vpmovqd")
#elif GRAFT_AVX2
  if constexpr (kFast && kIntegers && sizeof(To) < sizeof(From)) {
    constexpr int kRatio = sizeof(From) / sizeof(To);
    const Vec<To, N * kRatio> pieces = {Raw<To, N * kRatio>(x.raw)};
    return PackLanes<kRatio>(AllLanes<N * kRatio>{}, pieces);
  } else
#endif
  if constexpr (sizeof(To) == sizeof(From)) {
    return {__builtin_convertvector(x.raw, Raw<To, N>)};
  } else if constexpr (!kIntegers && (sizeof(To) < 4 || sizeof(From) < 4)) {
    return CastLanes<To>(CastLanes<i32>(x));
  } else {
    typedef From Unpadded __attribute__((vector_size(N * sizeof(From))));
    typedef To Cast __attribute__((vector_size(N * sizeof(To))));
    Unpadded unpadded;
    __builtin_memcpy(&unpadded, &x, sizeof(unpadded));
    const Cast cast = __builtin_convertvector(unpadded, Cast);
    __builtin_memcpy(&result, &cast, sizeof(cast));
    return result;
  }
  // clang-format on
}
