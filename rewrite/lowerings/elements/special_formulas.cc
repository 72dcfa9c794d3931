// CHLO's special functions. polynomials.h says what each polynomial stands for.

#include <cmath>
#include <iterator>
#include <optional>

#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/lowerings/elements/formulas.h"
#include "graft/rewrite/lowerings/elements/polynomials.h"

namespace graft::formulas {
namespace {

Value IsWhole(Value x) { return Eq(x, Floor(x)); }

// ---- Error functions.

Value ComplementaryError(Value x) {
  // From here up, the result is 0.
  const Value a = Minimum(Abs(x), ByType(x, 10.25, 28.0));
  const Value u = a / (a + 3);
  const Value scaled =
      MultiplyAdd(u, kErfc(MultiplyAdd(u, 2, -1)), 1) / MultiplyAdd(a, 2, 1);
  // exp would magnify the square's rounding error.
  const Unrounded square = ExactSquare(a);
  const Value tail =
      MultiplyAdd(scaled, -square.error, scaled) * Exp(-square.rounded);
  return Select(Lt(x, 0), 2 - tail, tail);
}

// In the variable of Giles, "Approximating the erfinv function".
Value InverseError(Value x) {
  // In f32 the square is rounded, as in JAX, so that normal samplers agree with
  // it even in their tails.
  const bool is_f32 = x.element() == ElementType::kF32;
  const Value w = -Log(is_f32 ? 1 - x * x : (1 - x) * (1 + x));
  const Value rest = Select(Lt(w, 6.25), kErfInv(w), kErfInvTail(Sqrt(w)));
  // Most of the result is exact until the last rounding.
  return MultiplyAdd(x, 0.875, x * Select(Eq(w, kInfinity), w, rest));
}

// ---- The gamma family. A polynomial serves from 1 to 4 and an asymptotic
// series above. Below 1 they step up, and negative arguments are reflected.

Value LogGamma(Value x) {
  constexpr double kStirling = 0.41893853320467274;  // (log(2 pi) - 1) / 2
  const Value a = Abs(x);
  const Value log_a = Log(a);
  const Value steps = Lt(a, 1);
  // z is a + 1 or a, which is never rounded on its own.
  const Value z_minus_1 = Select(steps, a, a - 1);
  const Value z_minus_2 = Select(steps, a - 1, a - 2);
  const Value near =
      z_minus_1 * z_minus_2 * kLgamma(z_minus_2 / (z_minus_2 + 4));
  const Value r = 1 / a;
  const Value far = MultiplyAdd(a - 0.5, log_a - 1,
                                MultiplyAdd(r, kLgammaTail(r * r), kStirling));
  // Adding 0 makes both roots +0.
  const Value of_z = Select(Le(a, 4), near + 0, far);

  const Value of_a_plus_1 = Select(steps, of_z, of_z + log_a);
  const Value f = Abs(x - RoundNearestEven(x));
  const Value reflected =
      Select(IsWhole(x), kInfinity, -Log(f * kSincPi(f * f)) - of_a_plus_1);
  return Select(Lt(x, 0), reflected, Select(steps, of_z - log_a, of_z));
}

Value Psi(Value x) {
  // The positive root, less 1, in two parts.
  constexpr double kRoot = 0x1.d8b618p-2;
  constexpr double kRootRest = 0x1.ab5f1fb70d4e4p-27;
  const Value a = Abs(x);
  const Value steps = Lt(a, 1);
  const Value z_minus_1 = Select(steps, a, a - 1);
  const Value near = (z_minus_1 - kRoot - kRootRest) *
                     kDigamma((z_minus_1 - 1) / (z_minus_1 + 3));
  const Value r = 1 / a;
  const Value far = Log(a) - r * MultiplyAdd(r, kDigammaTail(r * r), 0.5);
  const Value of_z = Select(Le(a, 4), near, far);

  const Value of_a_plus_1 = Select(steps, of_z, of_z + r);
  const Value f = x - RoundNearestEven(x);
  const Value pi_cotangent = (1 - 2 * f) * (1 + 2 * f) * kCotPi(f * f) / f;
  const Value reflected = Select(IsWhole(x), kNan, of_a_plus_1 - pi_cotangent);
  return Select(Le(x, 0), reflected, Select(steps, of_z - r, of_z));
}

// The value, if it is a small whole constant, as an order mostly is.
std::optional<int> SmallOrder(Value n) {
  const std::optional<Tensor> splat = SplatOf(n);
  for (int order = 0; splat && order <= 8; ++order) {
    if (splat->GetReal(0) == order) return order;
  }
  return std::nullopt;
}

// Multiplies a zeta function by factor * unit^s, which may itself be out of the
// type's range. A null member is 1.
struct Scale {
  Value factor = {};
  Value unit = {};  // Only beside a factor, and an s that is no SmallOrder.
};

// q^(shift - s), scaled, for a shift of 0 or 1. It goes in two halves, since
// the power alone may leave the type's range where the product does not.
Value InversePower(Scale scale, Value q, Value s, int shift) {
  const std::optional<int> order = SmallOrder(s);
  if (!order || *order <= shift) {
    if (!scale.factor) return Power(q, shift - s);
    if (scale.unit) {
      q = q / scale.unit;
      if (shift == 1) scale.factor = scale.factor * scale.unit;
    }
    const Value half = Power(q, 0.5 * (shift - s));
    return scale.factor * half * half;
  }
  const int exponent = *order - shift;
  Value half = q;
  for (int i = 1; i < exponent / 2; ++i) half = half * q;
  const Value first = (scale.factor ? scale.factor : Like(q, 1)) / half;
  if (exponent == 1) return first;
  return first / (exponent % 2 == 0 ? half : half * q);
}

// For q > 0: a few terms, then Euler and Maclaurin's formula for the rest.
Value PositiveZeta(Scale scale, Value s, Value q) {
  // B(2k) / (2k)!, of Bernoulli's numbers.
  constexpr double kWeights[] = {1.0 / 12,
                                 -1.0 / 720,
                                 1.0 / 30240,
                                 -1.0 / 1209600,
                                 1.0 / 47900160,
                                 -691.0 / 1307674368000,
                                 1.0 / 74724249600,
                                 -3617.0 / 10670622842880000.0,
                                 43867.0 / 5109094217170944000.0};
  const int terms = ByType<int>(q, 4, std::ssize(kWeights));
  const Value r = 1 / (q + terms);
  Value series = Like(q, kWeights[terms - 1]);
  for (int k = terms - 1; k > 0; --k) {
    series = MultiplyAdd(series, (s + (2 * k - 1)) * (s + 2 * k) * (r * r),
                         kWeights[k - 1]);
  }
  const Value power = InversePower(scale, q + terms, s, 1);
  const Value rest = 1 / (s - 1) + r * MultiplyAdd(r, s * series, 0.5);
  Value sum = Select(Eq(power, 0), power, power * rest);
  for (int k = terms - 1; k >= 0; --k)
    sum = sum + InversePower(scale, k == 0 ? q : q + k, s, 0);
  return sum;
}

Value HurwitzZeta(Value s, Value q, Scale scale = {}) {
  const Value is_positive = Gt(q, 0);
  // A negative q has endless terms on both sides of zero, less those beyond q.
  const Value above = q - Floor(q);
  const Value below = Ceil(q) - q;
  const Value positive_terms =
      PositiveZeta(scale, s, Select(is_positive, q, above));
  const Value negative_terms = PositiveZeta(scale, s, below);
  const Value beyond = PositiveZeta(scale, s, 1 - q);
  const Value is_even = IsWhole(0.5 * s);
  const Value finite =
      Select(is_even, positive_terms + (negative_terms - beyond),
             positive_terms - negative_terms + beyond);
  const Value infinite =
      Select(is_even | Lt(above, below), Like(q, kInfinity), -kInfinity);
  const Value overflows = IsInf(positive_terms) & IsInf(negative_terms);
  // Halfway between two poles the sides cancel, however large they are.
  const Value all_terms = Select(Not(is_even) & Eq(above, below), beyond,
                                 Select(overflows, infinite, finite));
  const Value reflected =
      Select(IsWhole(q), Select(is_even, Like(q, kInfinity), kNan), all_terms);
  const Value sum = Select(is_positive, positive_terms,
                           Select(IsWhole(s) & IsFinite(s), reflected, kNan));
  return Select(Gt(s, 1), sum,
                Select(Eq(s, 1) & Eq(q, q), Like(q, kInfinity), kNan));
}

// (-1)^(n + 1) n! zeta(n + 1, x)
Value PsiDerivative(Value n, Value x) {
  if (const std::optional<int> order = SmallOrder(n)) {
    if (*order == 0) return Psi(x);
    return std::pow(-1, *order + 1) *
           HurwitzZeta(Like(x, *order + 1), x,
                       {Like(x, std::tgamma(*order + 1))});
  }
  // In f32, the factorial would be inexact, and overflow from 35! up.
  if (x.element() == ElementType::kF32) {
    return Convert(PsiDerivative(Convert(n, ElementType::kF64),
                                 Convert(x, ElementType::kF64)),
                   ElementType::kF32);
  }
  const Value logarithm = LogGamma(n + 1);
  // In f64 it overflows from 171! up, and each term's base takes its root.
  const Value fits = Le(n, 170);
  const Scale factorial = {Select(fits, RoundNearestEven(Exp(logarithm)), 1),
                           Select(fits, 1, Exp(logarithm / (n + 1)))};
  const Value size = HurwitzZeta(n + 1, x, factorial);
  const Value derivative = Select(IsWhole(0.5 * n), -size, size);
  return Select(Eq(n, 0), Psi(x), Select(IsWhole(n), derivative, kNan));
}

// ---- Bessel functions.

Value ScaledBesselI1(Value x) {
  const Value a = Abs(x);
  const Value near = a / (1 + a) * kBesselI1e((a - 4) / (a + 4));
  return CopySign(Select(Le(a, 8), near, kBesselI1eTail(1 / a) / Sqrt(a)), x);
}

}  // namespace

Value SpecialFunction(Opcode opcode, Value a, Value b) {
  switch (opcode) {
    case Opcode::kBesselI1e:
      return ScaledBesselI1(a);
    case Opcode::kDigamma:
      return Psi(a);
    case Opcode::kErfInv:
      return InverseError(a);
    case Opcode::kErfc:
      return ComplementaryError(a);
    case Opcode::kLgamma:
      return LogGamma(a);
    case Opcode::kPolygamma:
      return PsiDerivative(a, b);
    case Opcode::kZeta:
      return HurwitzZeta(a, b);
    default:
      return {};
  }
}

}  // namespace graft::formulas
