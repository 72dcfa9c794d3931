#include "graft/ir/interpreter/functions.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numbers>

namespace graft::interpreter::meaning {
namespace {

using Real = long double;

constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();
constexpr Real kPi = std::numbers::pi_v<Real>;
// A term that is smaller, relative to its sum, no longer counts.
constexpr Real kNegligible = 0x1p-70L;

// B2, B4, ...
constexpr Real kBernoulli[] = {1.0L / 6,   -1.0L / 30,    1.0L / 42,
                               -1.0L / 30, 5.0L / 66,     -691.0L / 2730,
                               7.0L / 6,   -3617.0L / 510};

bool IsWhole(Real x) { return x == std::floor(x); }

// The sum of (unit / (q + k))^s, for q > 0: the first terms, then Euler and
// Maclaurin's formula for the rest.
Real PositiveZeta(Real s, Real q, Real unit) {
  Real sum = 0;
  for (; q < 2 * s + 30; q += 1) {
    const Real term = std::pow(q / unit, -s);
    sum += term;
    if (term * (1 + q / (s - 1)) <= sum * kNegligible || q + 1 == q) return sum;
  }
  Real rest = 0.5L;
  Real factor = s / (2 * q);
  for (int k = 1; k <= std::ssize(kBernoulli); ++k) {
    rest += kBernoulli[k - 1] * factor;
    factor *=
        (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * q * q);
  }
  return sum + unit * std::pow(q / unit, 1 - s) / (s - 1) +
         std::pow(q / unit, -s) * rest;
}

// zeta(s, q) * unit^s, where either factor alone may be out of range.
Real ScaledZeta(Real s, Real q, Real unit) {
  if (!(s >= 1) || std::isnan(q)) return kNan;
  if (s == 1) return kInfinity;
  if (q > 0)
    return std::isinf(s) ? std::pow(q / unit, -s) : PositiveZeta(s, q, unit);
  if (!IsWhole(s) || std::isinf(s)) return kNan;
  const Real sign = std::pow(-1.0L, s);
  if (IsWhole(q)) return sign > 0 ? kInfinity : kNan;
  // The terms on both sides of zero, less those beyond q.
  const Real above = q - std::floor(q);
  const Real below = std::ceil(q) - q;
  const Real beyond = PositiveZeta(s, 1 - q, unit);
  if (sign < 0 && above == below) return beyond;
  const Real sum = PositiveZeta(s, above, unit) +
                   sign * PositiveZeta(s, below, unit) - sign * beyond;
  // If both sides overflow, the nearer pole decides.
  return std::isnan(sum) ? (above < below ? 1 : sign) * kInfinity : sum;
}

// The exponent of the largest finite number.
int MaxExponent(FloatFormat format) {
  return (1 << (format.exponent_bits - 1)) - 1;
}

// The exponent of x's leading bit, or a subnormal's would-be leading bit.
int ExponentOf(double x, FloatFormat format) {
  return std::max(std::ilogb(x), 1 - MaxExponent(format));
}

}  // namespace

// ---- Complex functions.

WideComplex Atan2(WideComplex a, WideComplex b) {
  if (a.imag() == 0 && b.imag() == 0) return std::atan2(a.real(), b.real());
  const WideComplex i(0, 1);
  const WideComplex angle =
      -i * std::log((b + i * a) / std::sqrt(a * a + b * b));
  // The logarithm loses a small angle's digits.
  return std::abs(angle) < 0.5L ? std::atan(a / b) : angle;
}

WideComplex Cbrt(WideComplex a) {
  const Real size = std::cbrt(std::abs(a));
  const Real angle = std::arg(a) / 3;
  return {size * std::cos(angle), angle == 0 ? angle : size * std::sin(angle)};
}

WideComplex Expm1(WideComplex a) {
  if (!(std::abs(a.real()) < 1)) return std::exp(a) - 1.0L;
  const WideComplex half = a / 2.0L;
  return {(2.0L * std::exp(half) * std::sinh(half)).real(), std::exp(a).imag()};
}

WideComplex Log1p(WideComplex a) {
  const WideComplex rough = std::log(a + 1.0L);
  if (!(std::abs(a.real()) < 0.5L && std::abs(a.imag()) < 1)) return rough;
  return {std::log1p(2 * a.real() + std::norm(a)) / 2, rough.imag()};
}

WideComplex Logistic(WideComplex a) {
  if (a.imag() == 0) return {1 / (1 + std::exp(-a.real())), a.imag()};
  // exp(a / 2) / (2 cosh(a / 2)) has no cancellation near the poles.
  if (std::abs(a.real()) < 1) {
    return std::exp(a / 2.0L) / (2.0L * std::cosh(a / 2.0L));
  }
  const WideComplex small = std::exp(a.real() < 0 ? a : -a);
  return (a.real() < 0 ? small : 1) / (1.0L + small);
}

WideComplex Power(WideComplex a, WideComplex b) {
  if (b == 0.0L) return 1;
  if (a == 0.0L && b.real() > 0) return 0;
  return std::exp(b * std::log(a));
}

WideComplex Rsqrt(WideComplex a) {
  if (a == 0.0L) return {kInfinity, kNan};
  if (std::isinf(std::abs(a))) return 0;
  return std::conj(std::sqrt(a)) / std::abs(a);
}

WideComplex Sign(WideComplex a) { return a == 0.0L ? a : a / std::abs(a); }

// ---- Special functions.

Real BesselI1e(Real x) {
  const Real a = std::abs(x);
  // The power series, or for large x the asymptotic one.
  const bool is_small = a < 40;
  Real term = is_small ? a / 2 * std::exp(-a) : 1 / std::sqrt(2 * kPi * a);
  Real sum = term;
  for (int k = 1; std::abs(term) > sum * kNegligible; ++k) {
    term *= is_small ? a * a / (4 * k * (k + 1))
                     : ((2 * k - 1) * (2 * k - 1) - 4) / (8 * k * a);
    sum += term;
  }
  return std::copysign(sum, x);
}

Real Digamma(Real x) {
  if (x <= 0 && IsWhole(x)) return kNan;
  if (x < 0) return Digamma(1 - x) - kPi / std::tan(kPi * (x - std::round(x)));
  Real sum = 0;
  for (; x < 16; x += 1) sum -= 1 / x;
  Real power = 1;
  for (int k = 1; k <= std::ssize(kBernoulli); ++k) {
    power *= x * x;
    sum -= kBernoulli[k - 1] / (2 * k * power);
  }
  return sum + (std::log(x) - 1 / (2 * x));
}

// Newton's method on erf or on log(erfc). Both are concave, so it converges.
Real ErfInv(Real x) {
  const Real a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * kInfinity : kNan;
  const bool is_tail = a > 0.5L;
  Real y = is_tail ? std::sqrt(-std::log(1 - a)) : 0;
  Real step = 0;
  do {
    const Real slope = 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-y * y);
    const Real value = is_tail ? std::erfc(y) : std::erf(y);
    step = (is_tail ? value * std::log(value / (1 - a)) : a - value) / slope;
    y += step;
  } while (std::abs(step) > y * 0x1p-36L);
  return std::copysign(y, x);
}

Real Lgamma(Real x) {
  int sign = 0;  // std::lgamma would write it to a global.
  return lgammal_r(x, &sign);
}

Real Polygamma(Real n, Real x) {
  if (n == 0) return Digamma(x);
  if (!(n > 0 && IsWhole(n))) return kNan;
  const Real root_of_factorial = std::exp(Lgamma(n + 1) / (n + 1));
  return std::pow(-1.0L, n + 1) * ScaledZeta(n + 1, x, root_of_factorial);
}

Real Zeta(Real s, Real q) { return ScaledZeta(s, q, 1); }

// ---- Functions that depend on the operands' type.

double NextAfter(double from, double to, ElementType type) {
  // That double lies between `from` and the answer, or is the answer.
  const double nudged = std::nextafter(from, to);
  if (from == to || std::isnan(nudged) || type == ElementType::kF64)
    return nudged;
  const FloatFormat format = FormatOf(type);
  const double limit = std::ldexp(1.0, MaxExponent(format) + 1);
  const double inside =
      std::isinf(from) ? std::nextafter(std::copysign(limit, from), 0) : nudged;
  const double ulp = std::ldexp(
      1.0, ExponentOf(inside, format) - static_cast<int>(format.mantissa_bits));
  const double outer = std::ceil(std::abs(inside) / ulp) * ulp;
  const bool grows = std::abs(nudged) > std::abs(from);
  return std::copysign(grows ? outer : outer - ulp, inside);
}

double ReducePrecision(double x, ElementType type, FloatFormat format) {
  constexpr double kHuge = std::numeric_limits<double>::infinity();
  const FloatFormat own = FormatOf(type);
  if (std::isnan(x)) return format.mantissa_bits == 0 ? kHuge : x;
  double size = std::abs(x);
  if (format.mantissa_bits < own.mantissa_bits && std::isfinite(x)) {
    const int exponent = ExponentOf(x, own);
    const double ulp =
        std::ldexp(1.0, exponent - static_cast<int>(format.mantissa_bits));
    // With no mantissa, a tie goes to the even biased exponent.
    const bool stays =
        format.mantissa_bits == 0 && size == 1.5 * ulp && exponent % 2 != 0;
    size = stays ? ulp : std::nearbyint(size / ulp) * ulp;
  }
  if (format.exponent_bits < own.exponent_bits) {
    if (size >= std::ldexp(1.0, MaxExponent(format) + 1)) size = kHuge;
    if (size < std::ldexp(1.0, 1 - MaxExponent(format))) size = 0;
  }
  return std::copysign(size, x);
}

}  // namespace graft::interpreter::meaning
