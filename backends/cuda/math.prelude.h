// The scalar ops that the shared prelude leaves to CUDA. NVIDIA documents each
// function used here as within 3 ULP.

//# f16
GRAFT_INLINE f32 WidenHalf(f16 x) { return HalfBitsToFloat(x.bits); }
GRAFT_INLINE f16 NarrowToHalf(f32 x, f16) { return {FloatToHalfBits(x)}; }

//# bf16
GRAFT_INLINE f32 WidenHalf(bf16 x) { return BitCast<f32>(u32(x.bits) << 16); }
// In integers, because sm_75 has no instruction for it.
GRAFT_INLINE bf16 NarrowToHalf(f32 x, bf16) {
  const u32 bits = BitCast<u32>(x);
  const u32 rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return {u16((x != x ? bits | 0x400000 : rounded) >> 16)};
}

//# CountLeadingZeros
template <typename T>
GRAFT_INLINE T CountLeadingZeros(T a) {
  if constexpr (sizeof(T) == 8) {
    return T(__clzll(i64(a)));
  } else {
    return T(__clz(i32(Unsigned<T>(a))) - (32 - kBits<T>));
  }
}

//# Popcnt
template <typename T>
GRAFT_INLINE T Popcnt(T a) {
  if constexpr (sizeof(T) == 8) {
    return T(__popcll(u64(a)));
  } else {
    return T(__popc(Unsigned<T>(a)));
  }
}

//# MultiplyHigh
GRAFT_INLINE u32 MultiplyHigh(u32 a, u32 b) { return __umulhi(a, b); }
GRAFT_INLINE u64 MultiplyHigh(u64 a, u64 b) { return __umul64hi(a, b); }

//# MultiplyAdd
GRAFT_INLINE f32 MultiplyAdd(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
GRAFT_INLINE f64 MultiplyAdd(f64 a, f64 b, f64 c) { return fma(a, b, c); }

//# Atan2
GRAFT_INLINE f32 Atan2(f32 a, f32 b) { return atan2f(a, b); }
GRAFT_INLINE f64 Atan2(f64 a, f64 b) { return atan2(a, b); }

//# Remainder
GRAFT_INLINE f32 Remainder(f32 a, f32 b) { return fmodf(a, b); }
GRAFT_INLINE f64 Remainder(f64 a, f64 b) { return fmod(a, b); }

//# Power
// powf may be 4 ULP off.
GRAFT_INLINE f32 Power(f32 a, f32 b) { return f32(pow(f64(a), f64(b))); }
GRAFT_INLINE f64 Power(f64 a, f64 b) { return pow(a, b); }

//# Tan
// tanf may be 4 ULP off.
GRAFT_INLINE f32 Tan(f32 a) { return f32(tan(f64(a))); }
GRAFT_INLINE f64 Tan(f64 a) { return tan(a); }

//# Logistic
GRAFT_INLINE f64 Logistic(f64 a) {
  const f64 e = exp(a < 0 ? a : -a);
  return (a < 0 ? e : 1) / (1 + e);
}
// The 2 ULP of expf would leave too little for the sum and the division.
GRAFT_INLINE f32 Logistic(f32 a) { return f32(Logistic(f64(a))); }

//# GRAFT_FROM_LIBRARY
#define GRAFT_FROM_LIBRARY(Op, function)                \
  GRAFT_INLINE f32 Op(f32 a) { return function##f(a); } \
  GRAFT_INLINE f64 Op(f64 a) { return function(a); }

//# Cbrt
GRAFT_FROM_LIBRARY(Cbrt, cbrt)
//# Ceil
GRAFT_FROM_LIBRARY(Ceil, ceil)
//# Cos
GRAFT_FROM_LIBRARY(Cos, cos)
//# Erf
GRAFT_FROM_LIBRARY(Erf, erf)
//# Exp
GRAFT_FROM_LIBRARY(Exp, exp)
//# Expm1
GRAFT_FROM_LIBRARY(Expm1, expm1)
//# Floor
GRAFT_FROM_LIBRARY(Floor, floor)
//# Log
GRAFT_FROM_LIBRARY(Log, log)
//# Log1p
GRAFT_FROM_LIBRARY(Log1p, log1p)
//# RoundNearestAfz
GRAFT_FROM_LIBRARY(RoundNearestAfz, round)
//# RoundNearestEven
GRAFT_FROM_LIBRARY(RoundNearestEven, rint)
//# Rsqrt
GRAFT_FROM_LIBRARY(Rsqrt, rsqrt)
//# Sin
GRAFT_FROM_LIBRARY(Sin, sin)
//# Sqrt
GRAFT_FROM_LIBRARY(Sqrt, sqrt)
//# Tanh
GRAFT_FROM_LIBRARY(Tanh, tanh)
