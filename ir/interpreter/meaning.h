// What the last column of elementwise_ops.inc is written in. A float of any
// width is a double here, and the result is rounded or wrapped when it is
// stored.

#ifndef GRAFT_IR_INTERPRETER_MEANING_H_
#define GRAFT_IR_INTERPRETER_MEANING_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "absl/numeric/int128.h"
#include "graft/ir/element_type.h"

namespace graft::interpreter::meaning {

// ---- Integers, and bools as integers of one bit.

struct Integer {
  absl::uint128 mask() const { return absl::Uint128Max() >> (128 - width); }
  absl::uint128 bits() const { return absl::uint128(value) & mask(); }

  absl::int128 value;
  int width;
};

using Bits = absl::uint128;

inline Bits operator&(Integer a, Integer b) { return a.bits() & b.bits(); }
inline Bits operator|(Integer a, Integer b) { return a.bits() | b.bits(); }
inline Bits operator^(Integer a, Integer b) { return a.bits() ^ b.bits(); }
inline Bits Not(Integer a) { return a.bits() ^ a.mask(); }

inline Bits Add(Integer a, Integer b) { return a.bits() + b.bits(); }
inline Bits Subtract(Integer a, Integer b) { return a.bits() - b.bits(); }
inline Bits Multiply(Integer a, Integer b) { return a.bits() * b.bits(); }
inline Bits MultiplyHigh(Integer a, Integer b) {
  return Bits(a.value) * Bits(b.value) >> a.width;
}
inline Bits Negate(Integer a) { return -a.bits(); }
inline Bits Abs(Integer a) { return a.value < 0 ? Negate(a) : a.bits(); }
inline Bits Sign(Integer a) {
  return a.value < 0 ? a.mask() : Bits(a.value > 0 ? 1 : 0);
}

inline Bits Divide(Integer a, Integer b) {
  if (b.value == 0) return a.mask();
  return b.value == -1 ? Negate(a) : Bits(a.value / b.value);
}
inline Bits Remainder(Integer a, Integer b) {
  if (b.value == 0) return a.bits();
  return b.value == -1 ? 0 : Bits(a.value % b.value);
}

inline Bits Power(Integer a, Integer b) {
  if (b.value < 0 && a.value != 1 && a.value != -1) return 0;
  Bits result = 1;
  Bits square = a.bits();
  for (Bits exponent = b.bits(); exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result *= square;
    square *= square;
  }
  return result;
}

inline Integer Maximum(Integer a, Integer b) {
  return a.value < b.value ? b : a;
}
inline Integer Minimum(Integer a, Integer b) {
  return b.value < a.value ? b : a;
}

inline Bits ShiftLeft(Integer a, Integer b) {
  return b.bits() < a.width ? a.bits() << static_cast<int>(b.value) : 0;
}
inline Bits ShiftRightLogical(Integer a, Integer b) {
  return b.bits() < a.width ? a.bits() >> static_cast<int>(b.value) : 0;
}
// The top bit counts as a sign even in an unsigned type.
inline Bits ShiftRightArithmetic(Integer a, Integer b) {
  if (a.bits() >> (a.width - 1) == 0) return ShiftRightLogical(a, b);
  return ~ShiftRightLogical({~a.value, a.width}, b);
}

inline Bits CountLeadingZeros(Integer a) {
  int zeros = a.width;
  for (Bits rest = a.bits(); rest != 0; rest >>= 1) --zeros;
  return zeros;
}
inline Bits Popcnt(Integer a) {
  return std::popcount(absl::Uint128High64(a.bits())) +
         std::popcount(absl::Uint128Low64(a.bits()));
}

// ---- Floats.

inline double Add(double a, double b) { return a + b; }
inline double Subtract(double a, double b) { return a - b; }
inline double Multiply(double a, double b) { return a * b; }
inline double Divide(double a, double b) { return a / b; }
inline double Remainder(double a, double b) { return std::fmod(a, b); }
inline double Power(double a, double b) { return std::pow(a, b); }
inline double Negate(double a) { return -a; }
inline double Conj(double a) { return a; }
inline double Abs(double a) { return std::fabs(a); }
inline double Sign(double a) {
  return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
}

inline double Maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? b : a;
}
inline double Minimum(double a, double b) { return -Maximum(-a, -b); }

inline double Logistic(double a) {
  const double small = std::exp(-std::fabs(a));
  return (a < 0 ? small : 1) / (1 + small);
}

// For a narrow type the product is exact, and the sum is rounded to odd, so
// that rounding it again gives what one rounding would.
inline double MultiplyAdd(double a, double b, double c, ElementType type) {
  const double sum = std::fma(a, b, c);
  if (type == ElementType::kF64 || !std::isfinite(sum)) return sum;
  const double product = a * b;
  const double error = std::fabs(product) < std::fabs(c) ? product - (sum - c)
                                                         : c - (sum - product);
  if (error == 0 || std::bit_cast<uint64_t>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error * std::numeric_limits<double>::infinity());
}

// ---- Complex numbers. Each step rounds to the parts' type.

template <typename T>
std::complex<T> Add(std::complex<T> a, std::complex<T> b) {
  return a + b;
}
template <typename T>
std::complex<T> Subtract(std::complex<T> a, std::complex<T> b) {
  return a - b;
}
template <typename T>
std::complex<T> Negate(std::complex<T> a) {
  return -a;
}
template <typename T>
std::complex<T> Multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(),
          a.real() * b.imag() + a.imag() * b.real()};
}

template <typename T>
std::complex<T> Conj(std::complex<T> a) {
  return std::conj(a);
}

// By the real parts, and if those don't decide, by the imaginary ones.
template <typename T>
std::complex<T> Maximum(std::complex<T> a, std::complex<T> b) {
  if (a.real() > b.real()) return a;
  if (b.real() > a.real()) return b;
  return std::complex<T>(Maximum(a.real(), b.real()),
                         Maximum(a.imag(), b.imag()));
}
template <typename T>
std::complex<T> Minimum(std::complex<T> a, std::complex<T> b) {
  return -Maximum(-a, -b);
}

// Smith's method, on operands that are moved away from the range's ends.
template <typename T>
std::complex<T> Divide(std::complex<T> a, std::complex<T> b) {
  const bool mostly_real = std::abs(b.real()) >= std::abs(b.imag());
  const T ratio = mostly_real ? b.imag() / b.real() : b.real() / b.imag();
  const T largest = std::max({std::abs(a.real()), std::abs(a.imag()),
                              std::abs(b.real()), std::abs(b.imag())});
  const T factor = largest > std::numeric_limits<T>::max() / 2 ? 0.5F
                   : largest < 0x1p60F                         ? 0x1p60F
                                                               : 1;
  a *= factor;
  b *= factor;
  if (mostly_real) {
    const T scale = b.real() + b.imag() * ratio;
    return {(a.real() + a.imag() * ratio) / scale,
            (a.imag() - a.real() * ratio) / scale};
  }
  const T scale = b.real() * ratio + b.imag();
  return {(a.real() * ratio + a.imag()) / scale,
          (a.imag() * ratio - a.real()) / scale};
}

template <typename T>
double Abs(std::complex<T> a) {
  if (std::isinf(a.real()) || std::isinf(a.imag())) {
    return std::numeric_limits<double>::infinity();
  }
  const auto large = static_cast<T>(Maximum(Abs(a.real()), Abs(a.imag())));
  const auto small = static_cast<T>(Minimum(Abs(a.real()), Abs(a.imag())));
  const T ratio = large == 0 ? 0 : small / large;
  return large * std::sqrt(1 + ratio * ratio);
}

}  // namespace graft::interpreter::meaning

#endif  // GRAFT_IR_INTERPRETER_MEANING_H_
