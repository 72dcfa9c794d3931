#include "graft/rewrite/lowerings/elements/expand_elements.h"

#include <optional>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/lowerings/elements/expand_bits.h"
#include "graft/rewrite/lowerings/elements/formulas.h"
#include "graft/rewrite/lowerings/scalar_regions.h"
#include "graft/rewrite/rules/algebra.h"

namespace graft {
namespace {

Replacement ExpandComplexFunction(const Match& m, Builder& /*b*/) {
  const Op& op = m.root();
  if (!IsComplexFunction(op)) return Decline("it is no complex function");
  return formulas::ComplexFunction(op.opcode(), op.operand(0),
                                   op.operands().back());
}

// Halves compute in f32, and round once.
Replacement ExpandRealFunction(const Match& m, Builder& b) {
  const Op& op = m.root();
  if (!op.Has(kComposite) || !op.Has(kElementwise))
    return Decline("it is a primitive");
  const ElementType element = op.result().element();
  const ElementType wide = IsHalf(element) ? ElementType::kF32 : element;
  const auto widened = [&](Value x) {
    // A constant stays one, since a formula may be shorter for it.
    const std::optional<Tensor> splat = SplatOf(x);
    return splat ? b.Constant(wide, splat->GetReal(0)) : Convert(x, wide);
  };
  const Value first = widened(op.operand(0));
  Value result = formulas::ElementaryFunction(op.opcode(), first);
  if (!result)
    result = formulas::SpecialFunction(op.opcode(), first,
                                       widened(op.operands().back()));
  return Convert(result, element);
}

Replacement ExpandMap(const Match& m, Builder& b) {
  return ApplyToElements(b, m.root().region(), m.root().operands());
}

}  // namespace

bool IsComplexFunction(const Op& op) {
  if (!op.Has(kElementwise) || !IsComplex(op.operand(0).element()))
    return false;
  return op.Is(Opcode::kConj) || op.Is(Opcode::kSign) ||
         (op.Has(kCostly) && !op.Is(Opcode::kDivide));
}

std::vector<Rule> ElementRules() {
  using formulas::kInfinity;
  const Pattern x = Pattern::Any("x");
  return {
      Rule("complex-function", Pattern::Having(kElementwise),
           ExpandComplexFunction),
      Rule("real-function", Pattern::Having(kCostly), ExpandRealFunction),
      Rule("real-conj", Conj(x), x),
      Rule("is-inf", IsInf(x), Compare(Abs(x), kInfinity, "EQ")),
      Rule("is-neg-inf", IsNegInf(x), Compare(x, -kInfinity, "EQ")),
      Rule("is-pos-inf", IsPosInf(x), Compare(x, kInfinity, "EQ")),
      Rule("map", Opcode::kMapRegion, ExpandMap),
      Rule("mulhi", Opcode::kMulhi, ExpandMulhi),
      Rule("next-after", Opcode::kNextAfter, ExpandNextAfter),
      Rule("reduce-precision", Opcode::kReducePrecision, ExpandReducePrecision),
      Rule("reinterpret", Opcode::kReinterpret, ExpandReinterpret),
  };
}

}  // namespace graft
