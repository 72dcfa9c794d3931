// The types of generated code and the scalar meaning of its exact ops, for all
// targets, in C++17 with no headers. prelude.h explains the `//#` lines.
//
// A target's head defines GRAFT_INLINE, and its parts define:
//   - Vec, Splat, Ramp, Generate, Lane, Shuffle, and every op on vectors;
//   - the loads and stores, FinishStreaming, Fail, Stops and GRAFT_UNROLL;
//   - for f32 and f64: Atan2 Cbrt Ceil Cos Erf Exp Expm1 Floor Log Log1p
//     Logistic MultiplyAdd Power Remainder RoundNearestAfz RoundNearestEven
//     Rsqrt Sin Sqrt Tan Tanh;
//   - for integers: CountLeadingZeros, Popcnt, and MultiplyHigh of u64;
//   - in a part named after each half type H, for Convert to find:
//     `f32 WidenHalf(H)` and `H NarrowToHalf(f32, H unused)`, to nearest even.
// The ops here are templates, so a target's plain overload replaces one.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

enum Space { kInput, kGlobal, kShared, kLocal };

template <typename A, typename B>
constexpr bool kIsSame = false;
template <typename A>
constexpr bool kIsSame<A, A> = true;

template <typename T>
constexpr bool kIsBool = kIsSame<T, bool>;
template <typename T>
constexpr bool kIsFloat = kIsSame<T, f32> || kIsSame<T, f64>;
template <typename T>
constexpr bool kIsHalf = false;
template <typename T>
constexpr bool kIsSigned = T(-1) < T(0);
template <typename T>
constexpr int kBits = 8 * sizeof(T);

// `Wrapping` is at least as wide, is unsigned, and is never promoted to int.
template <int kBytes>
struct Integers;
template <>
struct Integers<1> {
  using Signed = i8;
  using Unsigned = u8;
  using Wrapping = u32;
};
template <>
struct Integers<2> {
  using Signed = i16;
  using Unsigned = u16;
  using Wrapping = u32;
};
template <>
struct Integers<4> {
  using Signed = i32;
  using Unsigned = u32;
  using Wrapping = u32;
};
template <>
struct Integers<8> {
  using Signed = i64;
  using Unsigned = u64;
  using Wrapping = u64;
};
template <typename T>
using Signed = typename Integers<sizeof(T)>::Signed;
template <typename T>
using Unsigned = typename Integers<sizeof(T)>::Unsigned;
template <typename T>
using Wrapping = typename Integers<sizeof(T)>::Wrapping;

//# i128 MakeI128
// NVRTC needs --device-int128 for this part.
using i128 = __int128;
template <>
struct Integers<16> {
  using Signed = i128;
  using Unsigned = unsigned __int128;
  using Wrapping = Unsigned;
};
GRAFT_INLINE i128 MakeI128(u64 high, u64 low) {
  return i128(Unsigned<i128>(high) << 64 | low);
}

//# f16
struct f16 {
  u16 bits;
};
template <>
constexpr bool kIsHalf<f16> = true;

//# bf16
struct bf16 {
  u16 bits;
};
template <>
constexpr bool kIsHalf<bf16> = true;

//# BitCast
template <typename To, typename From>
GRAFT_INLINE To BitCast(From x) {
  return __builtin_bit_cast(To, x);
}

//# BitcastConvert
template <typename To, typename From>
GRAFT_INLINE To BitcastConvert(From x) {
  return BitCast<To>(x);
}

//# FromBits
template <typename T>
GRAFT_INLINE T FromBits(u64 bits) {
  return BitCast<T>(Unsigned<T>(bits));
}

//# IndexFloorDiv
template <typename I>
GRAFT_INLINE I IndexFloorDiv(I a, I b) {
  // For a negative a, the quotient is ~(~a / b).
  const I sign = a < 0 ? -1 : 0;
  return I(Unsigned<I>(a ^ sign) / Unsigned<I>(b < 1 ? 1 : b)) ^ sign;
}

//# IndexMod
template <typename I>
GRAFT_INLINE I IndexMod(I a, I b) {
  const Unsigned<I> divisor = b < 1 ? 1 : b;
  return I(Unsigned<I>(a) - Unsigned<I>(IndexFloorDiv(a, b)) * divisor);
}

//# IndexMin
template <typename I>
GRAFT_INLINE I IndexMin(I a, I b) {
  return a < b ? a : b;
}

//# IndexMax
template <typename I>
GRAFT_INLINE I IndexMax(I a, I b) {
  return a < b ? b : a;
}

//# Add
template <typename T>
GRAFT_INLINE T Add(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return a + b;
  } else {
    return T(Wrapping<T>(a) + Wrapping<T>(b));
  }
}

//# Subtract
template <typename T>
GRAFT_INLINE T Subtract(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return a - b;
  } else {
    return T(Wrapping<T>(a) - Wrapping<T>(b));
  }
}

//# Multiply
template <typename T>
GRAFT_INLINE T Multiply(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return a * b;
  } else {
    const Wrapping<T> product = Wrapping<T>(a) * Wrapping<T>(b);
    return T(product);
  }
}

//# MultiplyHigh
template <typename T>
GRAFT_INLINE T MultiplyHigh(T a, T b) {
  static_assert(sizeof(T) < 8);
  return T(u64(a) * u64(b) >> kBits<T>);
}

//# Negate
template <typename T>
GRAFT_INLINE T Negate(T a) {
  if constexpr (kIsFloat<T>) {
    return -a;
  } else {
    return T(0 - Wrapping<T>(a));
  }
}

//# Abs
template <typename T>
GRAFT_INLINE T Abs(T a) {
  if constexpr (kIsFloat<T>) {
    return BitCast<T>(BitCast<Unsigned<T>>(a) << 1 >> 1);
  } else if constexpr (kIsSigned<T>) {
    return a < 0 ? T(0 - Wrapping<T>(a)) : a;
  } else {
    return a;
  }
}

//# Divide
template <typename T>
GRAFT_INLINE T Divide(T a, T b) {
  if constexpr (!kIsFloat<T>) {
    if (b == 0) return T(-1);
    if (kIsSigned<T> && b == T(-1)) return T(0 - Wrapping<T>(a));
  }
  return T(a / b);
}

//# Remainder
template <typename T>
GRAFT_INLINE T Remainder(T a, T b) {
  if (b == 0) return a;
  return kIsSigned<T> && b == T(-1) ? T(0) : T(a % b);
}

//# Power
template <typename T>
GRAFT_INLINE T Power(T a, T b) {
  static_assert(!kIsFloat<T>);
  if constexpr (kIsSigned<T>) {
    if (b < 0 && a != 1 && a != -1) return 0;
  }
  Wrapping<T> result = 1;
  Wrapping<T> square = Wrapping<T>(a);
  for (Wrapping<T> bits = Unsigned<T>(b); bits != 0; bits >>= 1) {
    if (bits & 1) result *= square;
    square *= square;
  }
  return T(result);
}

//# Maximum
template <typename T>
GRAFT_INLINE T Maximum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    using U = Unsigned<T>;
    if (a == b) return BitCast<T>(BitCast<U>(a) & BitCast<U>(b));  // -0 < +0.
    if (a != a) return a;
  }
  return a > b ? a : b;
}

//# Minimum
template <typename T>
GRAFT_INLINE T Minimum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    using U = Unsigned<T>;
    if (a == b) return BitCast<T>(BitCast<U>(a) | BitCast<U>(b));  // -0 < +0.
    if (a != a) return a;
  }
  return a < b ? a : b;
}

//# And
template <typename T>
GRAFT_INLINE T And(T a, T b) {
  return T(a & b);
}

//# Or
template <typename T>
GRAFT_INLINE T Or(T a, T b) {
  return T(a | b);
}

//# Xor
template <typename T>
GRAFT_INLINE T Xor(T a, T b) {
  return T(a ^ b);
}

//# Not
template <typename T>
GRAFT_INLINE T Not(T a) {
  if constexpr (kIsBool<T>) {
    return !a;
  } else {
    return T(~a);
  }
}

//# ShiftLeft
template <typename T>
GRAFT_INLINE T ShiftLeft(T a, T b) {
  return Unsigned<T>(b) < kBits<T> ? T(Wrapping<T>(a) << int(b)) : T(0);
}

//# ShiftRightLogical
template <typename T>
GRAFT_INLINE T ShiftRightLogical(T a, T b) {
  return Unsigned<T>(b) < kBits<T> ? T(Unsigned<T>(a) >> int(b)) : T(0);
}

//# ShiftRightArithmetic
template <typename T>
GRAFT_INLINE T ShiftRightArithmetic(T a, T b) {
  return T(Signed<T>(a) >> (Unsigned<T>(b) < kBits<T> ? int(b) : kBits<T> - 1));
}

//# CompareEQ
template <typename T>
GRAFT_INLINE bool CompareEQ(T a, T b) {
  return a == b;
}

//# CompareNE
template <typename T>
GRAFT_INLINE bool CompareNE(T a, T b) {
  return a != b;
}

//# CompareLT
template <typename T>
GRAFT_INLINE bool CompareLT(T a, T b) {
  return a < b;
}

//# CompareLE
template <typename T>
GRAFT_INLINE bool CompareLE(T a, T b) {
  return a <= b;
}

//# CompareGT
template <typename T>
GRAFT_INLINE bool CompareGT(T a, T b) {
  return a > b;
}

//# CompareGE
template <typename T>
GRAFT_INLINE bool CompareGE(T a, T b) {
  return a >= b;
}

//# Select
template <typename T>
GRAFT_INLINE T Select(bool condition, T a, T b) {
  return condition ? a : b;
}

//# f16 bf16
// Truncates to f32 and sets the last bit if any were lost. Rounding that to a
// half gives the same as rounding `x` once.
template <typename T>
GRAFT_INLINE f32 RoundToOdd(T x) {
  if constexpr (sizeof(T) < 4 || kIsSame<T, f32>) {
    return f32(x);
  } else {
    f64 exact = f64(x);
    if constexpr (sizeof(T) == 8 && !kIsFloat<T>) {
      if (exact >= 0x1p53 || exact <= -0x1p53) {
        exact = f64((x & ~T(0x7FF)) | ((x & 0x7FF) != 0 ? 0x800 : 0));
      }
    }
    const f32 nearest = f32(exact);
    if (nearest == exact || exact != exact) return nearest;
    const bool too_far = (nearest > exact) == (exact > 0);
    return BitCast<f32>((BitCast<u32>(nearest) - too_far) | 1);
  }
}
template <typename To, typename From>
GRAFT_INLINE To ConvertToHalf(From x, To half) {
  return NarrowToHalf(RoundToOdd(x), half);
}

//# kLowest kHighest
template <typename T>
constexpr T kLowest = kIsSigned<T> ? T(1ull << (kBits<T> - 1)) : T(0);
template <typename T>
constexpr T kHighest = T(~kLowest<T>);

//# Convert
template <typename To, typename From>
GRAFT_INLINE To Convert(From x) {
  if constexpr (kIsSame<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return Convert<To>(WidenHalf(x));
  } else if constexpr (kIsHalf<To>) {
    return ConvertToHalf(x, To{});
  } else if constexpr (kIsFloat<From> && !kIsFloat<To> && !kIsBool<To>) {
    if (x >= From(kHighest<To>)) return kHighest<To>;
    if (x > From(kLowest<To>)) return To(x);
    return x == x ? kLowest<To> : To(0);
  } else {
    return To(x);
  }
}
