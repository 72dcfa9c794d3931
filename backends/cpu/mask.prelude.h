// Vectors of bools: what makes them, combines them and selects by them.

//# Relation CompareLanes
// The values are x86's predicates, for integers and floats alike.
enum Relation { kEqual = 0, kLess = 1, kLessOrEqual = 2, kNotEqual = 4 };

template <Relation kRelation, typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareLanes(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return CompareLanes<kRelation>(BoolsToBytes(a), BoolsToBytes(b));
#if GRAFT_AVX512
  } else if constexpr (kFits<T, N>) {
    Vec<bool, N> mask;
#define GRAFT_COMPARE(type, instruction) \
  if constexpr (kIsSame<T, type>)        \
  asm(instruction " %3, %2, %1, %0"      \
      : "=Yk"(mask.raw)                  \
      : "v"(a.raw), "v"(b.raw), "n"(int(kRelation)))
    GRAFT_COMPARE(f32, "vcmpps");
    GRAFT_COMPARE(f64, "vcmppd");
    GRAFT_COMPARE(i8, "vpcmpb");
    GRAFT_COMPARE(i16, "vpcmpw");
    GRAFT_COMPARE(i32, "vpcmpd");
    GRAFT_COMPARE(i64, "vpcmpq");
    GRAFT_COMPARE(u8, "vpcmpub");
    GRAFT_COMPARE(u16, "vpcmpuw");
    GRAFT_COMPARE(u32, "vpcmpud");
    GRAFT_COMPARE(u64, "vpcmpuq");
    return mask;
#endif
  } else {
    Vec<Signed<T>, N> lanes;
    using Lanes = Raw<Signed<T>, N>;
    if constexpr (kRelation == kEqual) lanes.raw = Lanes(a.raw == b.raw);
    if constexpr (kRelation == kLess) lanes.raw = Lanes(a.raw < b.raw);
    if constexpr (kRelation == kLessOrEqual) lanes.raw = Lanes(a.raw <= b.raw);
    if constexpr (kRelation == kNotEqual) lanes.raw = Lanes(a.raw != b.raw);
#if GRAFT_AVX512
    return CompareLanes<kNotEqual>(CastLanes<i8>(lanes), Vec<i8, N>{});
#else
    return {CastLanes<typename Vec<bool, N>::Stored>(lanes).raw};
#endif
  }
}

//# CompareEQ
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareEQ(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kEqual>(a, b);
}

//# CompareNE
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareNE(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kNotEqual>(a, b);
}

//# CompareLT
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareLT(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kLess>(a, b);
}

//# CompareLE
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareLE(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kLessOrEqual>(a, b);
}

//# CompareGT
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareGT(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kLess>(b, a);
}

//# CompareGE
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> CompareGE(Vec<T, N> a, Vec<T, N> b) {
  return CompareLanes<kLessOrEqual>(b, a);
}

//# Select
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Select(Vec<bool, N> mask, Vec<T, N> a, Vec<T, N> b) {
  if constexpr (kIsBool<T>) {
    return {Raw<T, N>((mask.raw & a.raw) | (~mask.raw & b.raw))};
#if GRAFT_AVX512
  } else if constexpr (kFits<T, N>) {
    Vec<T, N> result;
#define GRAFT_BLEND(bytes, instruction) \
  if constexpr (sizeof(T) == bytes)     \
  asm(instruction " %2, %3, %0%{%1%}"   \
      : "=v"(result.raw)                \
      : "Yk"(mask.raw), "v"(a.raw), "v"(b.raw))
    GRAFT_BLEND(1, "vpblendmb");
    GRAFT_BLEND(2, "vpblendmw");
    GRAFT_BLEND(4, "vpblendmd");
    GRAFT_BLEND(8, "vpblendmq");
    return result;
  } else {
    GRAFT_RETURN_EACH_LANE(T, mask.raw >> l & 1 ? a.raw[l] : b.raw[l]);
#else
  } else {
    const Vec<typename Vec<bool, N>::Stored, N> lanes = {mask.raw};
    return {CastLanes<Signed<T> >(lanes).raw < 0 ? a.raw : b.raw};
#endif
  }
}

//# AnyLane
template <int N>
GRAFT_INLINE bool AnyLane(Vec<bool, N> mask) {
#if GRAFT_AVX512
  return (mask.raw & (~u64(0) >> (64 - N))) != 0;
#else
  u64 words[(sizeof(mask) + 7) / 8] = {};
  __builtin_memcpy(words, &mask, sizeof(mask));
  u64 any = 0;
  for (const u64 word : words) any |= word;
  return any != 0;
#endif
}

//# IsNonZero
template <typename T, int N>
GRAFT_INLINE Vec<bool, N> IsNonZero(Vec<T, N> x) {
  return CompareLanes<kNotEqual>(x, Vec<T, N>{});
}

//# BoolsToBytes
template <int N>
GRAFT_INLINE Vec<u8, N> BoolsToBytes(Vec<bool, N> mask) {
  return Select(mask, Vec<u8, N>{Raw<u8, N>{} + 1}, Vec<u8, N>{});
}

//# And
template <typename T, int N>
GRAFT_INLINE Vec<T, N> And(Vec<T, N> a, Vec<T, N> b) {
  return {Raw<T, N>(a.raw & b.raw)};
}

//# Or
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Or(Vec<T, N> a, Vec<T, N> b) {
  return {Raw<T, N>(a.raw | b.raw)};
}

//# Xor
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Xor(Vec<T, N> a, Vec<T, N> b) {
  return {Raw<T, N>(a.raw ^ b.raw)};
}

//# Not
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Not(Vec<T, N> a) {
  return {Raw<T, N>(~a.raw)};
}
