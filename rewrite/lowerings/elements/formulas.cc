// The shared parts, and the real elementary functions.

#include "graft/rewrite/lowerings/elements/formulas.h"

#include <cmath>
#include <cstdint>
#include <numbers>

#include "graft/rewrite/lowerings/bits.h"
#include "graft/rewrite/lowerings/elements/polynomials.h"

namespace graft::formulas {
namespace {

// sqrt(1 - x^2)
Value OtherLeg(Value x) { return Sqrt((1 - x) * (1 + x)); }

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
  const auto mask = ByType<uint64_t>(x, 0xFFFFF000, 0xFFFFFFFFF8000000);
  const Value high = BitcastConvert(BitsOf(x) & mask, x.element());
  const Value low = x - high;
  const Value square = x * x;
  return {square, high * high - square + 2 * high * low + low * low};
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
      return Atan2(a, OtherLeg(a));
    case Opcode::kAsinh:
      return AreaSine(a);
    case Opcode::kAtan:
      return Atan2(a, 1);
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
