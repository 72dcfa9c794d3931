// Convert on vectors, and the halves.

//# f16
template <int N>
GRAFT_INLINE Vec<f32, N> WidenHalf(Vec<f16, N> x) {
  using F = Raw<f32, N>;
  using U = Raw<u32, N>;
#if GRAFT_AVX2
  if constexpr (kFits<f32, N>) {
    F wide;
    asm("vcvtph2ps %1, %0" : "=v"(wide) : "v"(x.raw));
    return {wide};
  }
#endif
  const U bits = CastLanes<u32>(Vec<u16, N>{x.raw}).raw;
  const U size = bits & 0x7FFF;
  // The last place of 0.5 is worth 2^-24, as a subnormal's is.
  const U subnormal = U(F(size | 0x3F000000) - 0.5f);
  const U normal = (size << 13) + ((127 - 15) << 23);
  const U wide = size < 0x400    ? subnormal
                 : size < 0x7C00 ? normal
                                 : normal | 0x7F800000;
  return {F(wide | (bits ^ size) << 16)};
}

template <int N>
GRAFT_INLINE Vec<f16, N> NarrowToHalf(Vec<f32, N> x, f16) {
  using F = Raw<f32, N>;
  using U = Raw<u32, N>;
#if GRAFT_AVX2
  if constexpr (kFits<f32, N>) {
    Vec<f16, N> narrow;
    asm("vcvtps2ph $0, %1, %0" : "=v"(narrow.raw) : "v"(x.raw));
    return narrow;
  }
#endif
  const U size = U(x.raw) & 0x7FFFFFFF;
  const U subnormal = U(F(size) + 0.5f) - 0x3F000000;
  const U normal = (size - ((127 - 15) << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  U bits = F(size) < 0x1p-14f ? subnormal : normal;
  bits = F(size) < 0x1p16f ? bits : U{} + 0x7C00;
  bits = x.raw == x.raw ? bits : U{} + 0x7E00;
  return {CastLanes<u16>(Vec<u32, N>{bits | (U(x.raw) ^ size) >> 16}).raw};
}

template <int N = 1>
GRAFT_INLINE f32 WidenHalf(f16 x) {
  return WidenHalf(Splat<N>(x)).raw[0];
}
template <int N = 1>
GRAFT_INLINE f16 NarrowToHalf(f32 x, f16 half) {
  return {NarrowToHalf(Splat<N>(x), half).raw[0]};
}

//# bf16
GRAFT_INLINE f32 WidenHalf(bf16 x) { return BitCast<f32>(u32(x.bits) << 16); }
template <int N>
GRAFT_INLINE Vec<f32, N> WidenHalf(Vec<bf16, N> x) {
  return {Raw<f32, N>(CastLanes<u32>(Vec<u16, N>{x.raw}).raw << 16)};
}

// U is u32 or a raw vector of it. AVX-512's instruction would flush subnormals.
template <typename U, typename F>
GRAFT_INLINE U RoundToUpperHalf(F x) {
  const U bits = __builtin_bit_cast(U, x);
  return (x == x ? bits + 0x7FFF + (bits >> 16 & 1) : bits | 0x400000) >> 16;
}
GRAFT_INLINE bf16 NarrowToHalf(f32 x, bf16) {
  return {u16(RoundToUpperHalf<u32>(x))};
}
template <int N>
GRAFT_INLINE Vec<bf16, N> NarrowToHalf(Vec<f32, N> x, bf16) {
  return {
      CastLanes<u16>(Vec<u32, N>{RoundToUpperHalf<Raw<u32, N>>(x.raw)}).raw};
}

//# Convert
template <typename To, typename From, int N>
GRAFT_INLINE Vec<To, N> Saturate(Vec<From, N> x) {
  using V = Raw<From, N>;
  const V lowest = From(kLowest<To>) - V{}, highest = From(kHighest<To>) - V{};
  const V number = x.raw == x.raw ? x.raw : V{};
  const V raised = number < lowest ? lowest : number;
  if constexpr (sizeof(To) < sizeof(From)) {
    return CastLanes<To>(Vec<From, N>{raised < highest ? raised : highest});
  } else {
    // Here `highest` has been rounded up, out of the range.
    const Raw<To, N> cast = CastLanes<To>(Vec<From, N>{raised}).raw;
    return {x.raw >= highest ? kHighest<To> - Raw<To, N>{} : cast};
  }
}

template <typename To, typename From, int N>
GRAFT_INLINE Vec<To, N> Convert(Vec<From, N> x) {
  if constexpr (kIsSame<To, From>) {
    return x;
  } else if constexpr (kIsBool<From>) {
    return Select(x, Splat<N>(Convert<To>(true)), Vec<To, N>{});
  } else if constexpr (kIsHalf<From>) {
    return Convert<To>(WidenHalf(x));
  } else if constexpr (kIsBool<To>) {
    return IsNonZero(x);
  } else if constexpr (kIsHalf<To> &&
                       (sizeof(From) < 4 || kIsSame<From, f32>)) {
    return NarrowToHalf(Convert<f32>(x), To{});
  } else if constexpr (kIsHalf<To>) {
    GRAFT_RETURN_EACH_LANE(To, Convert<To>(From(x.raw[l])).bits);
  } else if constexpr (kIsFloat<To> || !kIsFloat<From>) {
    return CastLanes<To>(x);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return Saturate<To>(CastLanes<f64>(x));
  } else {
    return Saturate<To>(x);
  }
}
