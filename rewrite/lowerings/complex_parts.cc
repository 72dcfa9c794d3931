// No call here has two arguments that both add ops, since the order of the ops
// would then depend on the C++ compiler.

#include "graft/rewrite/lowerings/complex_parts.h"

#include <limits>
#include <string>

#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

Parts Times(Parts a, Parts b) {
  const Value products[] = {a.real * b.real, a.imag * b.imag, a.real * b.imag,
                            a.imag * b.real};
  return {products[0] - products[1], products[2] + products[3]};
}

// Smith's sums overflow near the top of the range, and lose digits near its
// bottom. Both operands are multiplied by this, which is exact.
Value BalancingFactor(Parts a, Value divisor_size, Builder& builder) {
  const Parts size = {Abs(a.real), Abs(a.imag)};
  const Value largest = Maximum(Maximum(size.real, size.imag), divisor_size);
  const ElementType element = largest.element();
  const double huge = element == ElementType::kF32 ? 0x1p127 : 0x1p1023;
  const Value raised =
      Select(Lt(largest, 0x1p60), builder.Constant(element, 0x1p60), 1);
  return Select(Ge(largest, huge), 0.5, raised);
}

// Smith's method. Its two cases differ by an exchange of the parts.
Parts Quotient(Parts a, Parts b, Builder& builder) {
  const Value real_size = Abs(b.real);
  const Value mostly_real = Ge(real_size, Abs(b.imag));
  const auto exchanged = [&](Parts z) {
    return Parts{Select(mostly_real, z.real, z.imag),
                 Select(mostly_real, z.imag, z.real)};
  };
  a = exchanged(a);
  b = exchanged(b);
  const Value ratio = b.imag / b.real;
  const Value factor = BalancingFactor(a, Abs(b.real), builder);
  a = {a.real * factor, a.imag * factor};
  b = {b.real * factor, b.imag * factor};
  const Value scale = b.real + b.imag * ratio;
  const Value cross = a.real * ratio;
  const Value difference = a.imag - cross;
  return {(a.real + a.imag * ratio) / scale,
          Select(mostly_real, difference, cross - a.imag) / scale};
}

Value Magnitude(Parts z) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Parts size = {Abs(z.real), Abs(z.imag)};
  const Value large = Maximum(size.real, size.imag);
  const Value quotient = Minimum(size.real, size.imag) / large;
  const Value ratio = Select(Eq(large, 0), large, quotient);
  const Value finite = large * Sqrt(ratio * ratio + 1);
  const Value is_infinite[] = {Eq(size.real, kInfinity),
                               Eq(size.imag, kInfinity)};
  return Select(is_infinite[0] | is_infinite[1], kInfinity, finite);
}

// Complex numbers are ordered by their real parts, then their imaginary ones.
Value Precedes(Parts a, Parts b, bool or_equals) {
  const Value by_real = Lt(a.real, b.real);
  const Value by_imag = (or_equals ? Le : Lt)(a.imag, b.imag);
  return by_real | (Eq(a.real, b.real) & by_imag);
}

Parts Extreme(Parts a, Parts b, bool is_maximum) {
  const auto extreme = is_maximum ? Maximum : Minimum;
  const auto beats = is_maximum ? Gt : Lt;
  Value imag = extreme(a.imag, b.imag);
  imag = Select(beats(a.real, b.real), a.imag, imag);
  imag = Select(beats(b.real, a.real), b.imag, imag);
  return {extreme(a.real, b.real), imag};
}

Value Comparison(const std::string& direction, Parts a, Parts b) {
  if (direction == "LT" || direction == "LE")
    return Precedes(a, b, direction == "LE");
  if (direction == "GT" || direction == "GE")
    return Precedes(b, a, direction == "GE");
  const auto compare = direction == "EQ" ? Eq : Ne;
  const Parts each = {compare(a.real, b.real), compare(a.imag, b.imag)};
  return direction == "EQ" ? each.real & each.imag : each.real | each.imag;
}

Value ImagOrZero(Parts z, ElementType element, Builder& builder) {
  if (z.imag) return Convert(z.imag, element);
  return builder.Full(z.real.type().WithElement(element), 0);
}

Parts Conversion(Parts z, ElementType to, Builder& builder) {
  const Value real = Convert(z.real, RealPartOf(to));
  if (!IsComplex(to)) return {real};
  return {real, ImagOrZero(z, RealPartOf(to), builder)};
}

}  // namespace

std::optional<Parts> ComputeOnParts(const Op& op,
                                    absl::Span<const Parts> operands,
                                    Builder& builder) {
  const Parts a = operands.front();
  const Parts b = operands.back();
  const ElementType element = op.result().element();
  switch (op.opcode()) {
    case Opcode::kAbs:
      return Parts{Magnitude(a)};
    case Opcode::kAdd:
      return Parts{a.real + b.real, a.imag + b.imag};
    case Opcode::kCompare:
      return Parts{
          Comparison(op.attributes().GetString("comparison_direction"), a, b)};
    case Opcode::kComplex:
      return Parts{a.real, b.real};
    case Opcode::kConvert:
      return Conversion(a, element, builder);
    case Opcode::kDivide:
      return Quotient(a, b, builder);
    case Opcode::kImag:
      return Parts{ImagOrZero(a, element, builder)};
    case Opcode::kMaximum:
    case Opcode::kMinimum:
      return Extreme(a, b, op.Is(Opcode::kMaximum));
    case Opcode::kMultiply:
    case Opcode::kSquare:
      return Times(a, b);
    case Opcode::kNegate:
      return Parts{-a.real, -a.imag};
    case Opcode::kReal:
      return Parts{a.real};
    case Opcode::kSelect:
      return Parts{Select(a.real, operands[1].real, b.real),
                   Select(a.real, operands[1].imag, b.imag)};
    case Opcode::kSubtract:
      return Parts{a.real - b.real, a.imag - b.imag};
    default:
      return std::nullopt;
  }
}

}  // namespace graft
