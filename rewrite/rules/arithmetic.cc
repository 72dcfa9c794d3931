#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ir/combiner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {
namespace {

Condition IsIdentity(const Pattern& c) {
  return {"c is the op's identity", [=](const Match& m) {
            const std::optional<Tensor> splat = SplatOf(m[c]);
            return splat &&
                   splat == IdentityOf(m.root().opcode(), splat->element());
          }};
}

// True if converting changes neither the value nor its family, which decides
// whether a later conversion wraps or saturates.
bool Widens(ElementType from, ElementType to) {
  if (from == ElementType::kBool) return IsInteger(to);
  return ByteWidth(from) < ByteWidth(to) &&
         (ClassOf(from) == ClassOf(to) || (IsUnsigned(from) && IsSigned(to)));
}

Condition Widens(const Pattern& from, const Pattern& to) {
  return {"the first conversion widens", [=](const Match& m) {
            return Widens(m[from].element(), m[to].element());
          }};
}

Replacement MultiplyByReciprocal(const Match& m, Builder& b) {
  const std::optional<Tensor> divisor = SplatOf(m.root().operand(1));
  if (!divisor) return Decline("the divisor is not a constant");
  int exponent = 0;
  const double mantissa = std::frexp(divisor->GetReal(0), &exponent);
  const Tensor reciprocal =
      Tensor::RealScalar(divisor->element(), 1 / divisor->GetReal(0));
  if (std::abs(mantissa) != 0.5 ||
      reciprocal.GetReal(0) * divisor->GetReal(0) != 1) {
    return Decline("the divisor has no exact reciprocal");
  }
  return m.root().operand(0) * b.Constant(reciprocal);
}

Replacement ShiftOrMask(const Match& m, Builder& /*b*/) {
  const std::optional<Tensor> splat = SplatOf(m.root().operand(1));
  const auto divisor = static_cast<uint64_t>(splat ? splat->GetInteger(0) : 0);
  if (!std::has_single_bit(divisor)) {
    return Decline("the divisor is not a power of two");
  }
  const Value x = m.root().operand(0);
  return m.root().Is(Opcode::kDivide)
             ? ShiftRightLogical(x, std::countr_zero(divisor))
             : x & (divisor - 1);
}

Replacement ConstantIndex(const Match& m, Builder& b) {
  const Index& index = m.root().attributes().GetIndex("value");
  if (!index.is_constant()) return Decline("the index is not a constant");
  const Type& type = m.root().result().type();
  return BroadcastTo(
      b.Constant(Tensor::IntegerScalar(type.element, index.constant())),
      type.shape);
}

}  // namespace

std::vector<Rule> ArithmeticRules() {
  const Pattern x = Pattern::Any("x");
  const Pattern y = Pattern::Any("y");
  const Pattern c = Pattern::Any("c");
  const Pattern converted = Convert(x);
  return {
      // -0.0 + 0.0 is +0.0, and inf * 0 is NaN, also inside a complex product.
      Rule("add-zero", x + 0, x).If(IsInteger(x) || IsBool(x)),
      Rule("add-negative-zero", x + -0.0, x).If(IsFloat(x)),
      Rule("subtract-zero", x - 0, x),
      Rule("subtract-self", x - x, 0).If(IsInteger(x)),
      Rule("multiply-zero", x * 0, 0).If(IsInteger(x) || IsBool(x)),
      Rule("multiply-one", x * 1, x).If(!IsComplex(x)),
      Rule("divide-one", x / 1, x).If(!IsComplex(x)),
      Rule("divide-to-multiply", x / c, MultiplyByReciprocal).If(IsFloat(x)),
      Rule("divide-to-shift", x / c, ShiftOrMask).If(IsUnsigned(x)),
      Rule("remainder-to-mask", x % c, ShiftOrMask).If(IsUnsigned(x)),
      Rule("power-one", Power(x, 1), x).If(!IsComplex(x)),
      Rule("power-two", Power(x, 2), x * x).If(!IsComplex(x)),

      Rule("neg-neg", -(-x), x),
      Rule("add-neg", x + -y, x - y),
      Rule("subtract-neg", x - -y, x + y),
      Rule("abs-abs", Abs(Abs(x)), Abs(x)),
      Rule("abs-neg", Abs(-x), Abs(x)).If(!IsUnsigned(x)),

      Rule("maximum-self", Maximum(x, x), x),
      Rule("minimum-self", Minimum(x, x), x),
      Rule("maximum-lowest", Maximum(x, c), x).If(IsIdentity(c)),
      Rule("minimum-highest", Minimum(x, c), x).If(IsIdentity(c)),

      Rule("not-not", Not(Not(x)), x),
      Rule("and-self", x & x, x),
      Rule("and-zero", x & 0, 0),
      Rule("and-ones", x & c, x).If(IsIdentity(c)),
      Rule("or-self", x | x, x),
      Rule("or-zero", x | 0, x),
      Rule("xor-self", x ^ x, 0),
      Rule("xor-zero", x ^ 0, x),
      Rule("shift-left-zero", ShiftLeft(x, 0), x),
      Rule("shift-logical-zero", ShiftRightLogical(x, 0), x),
      Rule("shift-arithmetic-zero", ShiftRightArithmetic(x, 0), x),

      Rule("select-true", Select(true, x, y), x),
      Rule("select-false", Select(false, x, y), y),
      Rule("select-same", Select(c, x, x), x),
      Rule("select-not", Select(Not(c), x, y), Select(c, y, x)),

      Rule("real-of-real", Real(x), x).If(IsFloat(x)),
      Rule("real-of-complex", Real(Complex(x, y)), x),
      Rule("imag-of-complex", Imag(Complex(x, y)), y),
      Rule("complex-of-parts", Complex(Real(x), Imag(x)), x).If(IsComplex(x)),

      Rule("convert-nothing", Convert(x), x).If(HasResultType(x)),
      Rule("convert-twice", Convert(converted), Convert(x))
          .If(Widens(x, converted)),
      Rule("bitcast-nothing", BitcastConvert(x), x).If(HasResultType(x)),
      Rule("bitcast-twice", BitcastConvert(BitcastConvert(x)),
           BitcastConvert(x)),

      Rule("constant-index", Opcode::kIndexValue, ConstantIndex),
  };
}

}  // namespace graft
