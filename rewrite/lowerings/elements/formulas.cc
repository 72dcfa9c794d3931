// The shared parts, and the real elementary functions.

#include "graft/rewrite/lowerings/elements/formulas.h"

#include <cmath>
#include <cstdint>
#include <numbers>

#include "graft/rewrite/lowerings/bits.h"
#include "graft/rewrite/lowerings/elements/polynomials.h"

namespace graft::formulas {
namespace {

// The leading half of x's digits. A product of two such is exact.
Value HighHalf(Value x) {
  const auto mask = ByType<uint64_t>(x, 0xFFFFF000, 0xFFFFFFFFF8000000);
  return BitcastConvert(BitsOf(x) & mask, x.element());
}

// Knuth's two-sum.
Unrounded Plus(Unrounded a, Unrounded b) {
  const Value sum = a.rounded + b.rounded;
  const Value from_b = sum - a.rounded;
  const Value error = (a.rounded - (sum - from_b)) + (b.rounded - from_b);
  return {sum, error + (a.error + b.error)};
}

Unrounded Choose(Value condition, Unrounded a, Unrounded b) {
  return {Select(condition, a.rounded, b.rounded),
          Select(condition, a.error, b.error)};
}

// ---- Inverse trigonometric functions.

// atan(rise / run), for 0 <= rise <= run. The vector is first turned back by an
// angle whose tangent is a power of two, which rounds only its longer side.
Unrounded ShallowAngle(Value rise, Value run) {
  constexpr struct {
    double from_slope;
    double tangent;
    double angle;  // Exact in f32.
    double angle_rest;
  } kTurns[] = {{0.125, 0.25, 0x1.f5b78p-3, -2.415972569395779e-07},
                {0.37, 0.5, 0x1.dac68p-2, -2.3340642044628573e-07},
                {0.72, 1, 0x1.921fcp-1, -3.1987891887788434e-07}};
  // Taylor's series of (atan(t) - t) / t^3, for |t| < 1/6.
  static constexpr double kSeries[] = {1.0 / 21, -1.0 / 19, 1.0 / 17, -1.0 / 15,
                                       1.0 / 13, -1.0 / 11, 1.0 / 9,  -1.0 / 7,
                                       1.0 / 5,  -1.0 / 3};
  const Polynomial series = {0, absl::MakeConstSpan(kSeries).last(4), kSeries};

  Value tangent = Like(run, 0);
  Unrounded turned = {tangent, tangent};
  for (const auto& turn : kTurns) {
    const Value applies = Ge(rise, turn.from_slope * run);
    tangent = Select(applies, turn.tangent, tangent);
    turned = Choose(
        applies, {Like(run, turn.angle), Like(run, turn.angle_rest)}, turned);
  }
  const Value y = rise - tangent * run;
  const Value gain = tangent * rise;
  const Value x = run + gain;
  const Value x_high = HighHalf(x);
  const Value x_low = run - x_high + gain;
  const Value inverse = 1 / x;
  const Value t_high = HighHalf(y * inverse);
  const Value t_low = (y - t_high * x_high - t_high * x_low) * inverse;
  const Value t = t_high + t_low;
  const Value square = t * t;
  return Plus(turned, {t_high, MultiplyAdd(t * square, series(square), t_low)});
}

// atan2(y, x) in the first quadrant, for finite operands.
Unrounded Angle(Value y, Value x) {
  const Value is_steep = Gt(y, x);
  const Value rise = Select(is_steep, x, y);
  const Unrounded shallow = ShallowAngle(rise, Select(is_steep, y, x));
  const Unrounded right = {Like(x, 0x1.921fbp+0),
                           Like(x, 3.139164786504813e-07)};
  return Choose(is_steep, Plus(right, {-shallow.rounded, -shallow.error}),
                shallow);
}

// sqrt(1 - x^2)
Value OtherLeg(Value x) { return Sqrt((1 - x) * (1 + x)); }

Value ArcSine(Value x) {
  const Value a = Abs(x);
  const Value leg = OtherLeg(a);
  const Unrounded angle = Angle(a, leg);
  // What the leg's rounding takes from the angle, to first order.
  const Value excess = NormPlus(a, leg, Like(a, -1));
  const Value lost = Select(Eq(leg, 0), 0, 0.5 * a * excess / leg);
  return CopySign(angle.rounded + (angle.error + lost), x);
}

Value ArcTangent(Value x) {
  const Value a = Minimum(Abs(x), Huge(x));
  const Unrounded angle = Angle(a, Like(a, 1));
  return CopySign(angle.rounded + angle.error, x);
}

// ---- Inverse hyperbolic functions.

// log(1 + excess), where 1 + excess is 2a if a is huge.
Value InverseHyperbolic(Value a, Value excess) {
  const Value is_huge = Gt(a, Huge(a));
  const Value logarithm = Log1p(Select(is_huge, a, excess));
  return Select(is_huge, logarithm + std::numbers::ln2, logarithm);
}

Value AreaCosine(Value x) {
  const Value t = x - 1;
  return Select(Lt(x, 1), kNan, InverseHyperbolic(x, t + Sqrt(t * (x + 1))));
}

Value AreaSine(Value x) {
  const Value a = Abs(x);
  const Value square = a * a;
  return CopySign(InverseHyperbolic(a, a + square / (1 + Sqrt(1 + square))), x);
}

Value AreaTangent(Value x) {
  const Value a = Abs(x);
  // Both are a / (1 - a). The first has less error while a is small.
  const Value quotient = a / (1 - a);
  const Value odds = Select(Lt(a, 0.5), MultiplyAdd(a, quotient, a), quotient);
  return CopySign(0.5 * Log1p(2 * odds), x);
}

}  // namespace

Value Like(Value x, double number) {
  Builder* builder = BuilderOf(x);
  return builder != nullptr ? builder->Constant(x.element(), number) : Value();
}

Value CopySign(Value magnitude, Value sign) {
  const uint64_t top = SignBit(sign.element());
  return BitcastConvert(BitsOf(Abs(magnitude)) | (BitsOf(sign) & top),
                        sign.element());
}

Value Polynomial::operator()(Value x) const {
  const absl::Span<const double> coefficients = ByType(x, f32, f64);
  const Value offset = centre == 0 ? x : x - centre;
  Value sum = Like(x, coefficients[0]);
  for (const double next : coefficients.subspan(1)) {
    sum = MultiplyAdd(sum, offset, next);
  }
  return sum;
}

// Dekker's method: the products of x's two halves are exact.
Unrounded ExactSquare(Value x) {
  const Value high = HighHalf(x);
  const Value low = x - high;
  const Value square = x * x;
  return {square, high * high - square + 2 * high * low + low * low};
}

Value NormPlus(Value x, Value y, Value addend) {
  const Unrounded sum =
      Plus(Plus({addend, Like(addend, 0)}, ExactSquare(x)), ExactSquare(y));
  return sum.rounded + sum.error;
}

ScaledExp::ScaledExp(Value x) {
  const double limit = ByType(x, 88.0, 709.0);
  const Value is_large = Gt(x, limit);
  scale = Select(is_large, Like(x, std::exp(limit)), 1);
  value = Exp(Select(is_large, x - limit, x));
}

ScaledHyperbolic::ScaledHyperbolic(Value x) {
  const Value a = Abs(x);
  const ScaledExp exp(a);
  const Value rising = 0.5 * exp.value;
  const Value falling = Select(Eq(exp.scale, 1), 0.5 / exp.value, 0);
  const Value square = a * a;
  const Value series = MultiplyAdd(a * square, kSinh(square), a);
  scale = exp.scale;
  sinh = CopySign(Select(Lt(a, 1), series, rising - falling), x);
  cosh = rising + falling;
}

Value ElementaryFunction(Opcode opcode, Value a) {
  switch (opcode) {
    case Opcode::kAcos:
      return Atan2(OtherLeg(a), a);
    case Opcode::kAcosh:
      return AreaCosine(a);
    case Opcode::kAsin:
      return ArcSine(a);
    case Opcode::kAsinh:
      return AreaSine(a);
    case Opcode::kAtan:
      return ArcTangent(a);
    case Opcode::kAtanh:
      return AreaTangent(a);
    case Opcode::kCosh:
    case Opcode::kSinh: {
      const ScaledHyperbolic h(a);
      return (opcode == Opcode::kCosh ? h.cosh : h.sinh) * h.scale;
    }
    default:
      return {};
  }
}

}  // namespace graft::formulas
