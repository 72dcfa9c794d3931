#include "graft/rewrite/lowerings/flatten_unranked.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/rules/rebuild.h"

namespace graft {
namespace {

bool IsLegal(const Op& op) {
  return !op.Has(kElementwise) ||
         std::all_of(op.operands().begin(), op.operands().end(),
                     [](Value operand) { return operand.shape().is_ranked(); });
}

// A ranked operand's shape, or else all of the result's elements in one axis.
Shape WorkingShape(const Op& op) {
  for (Value operand : op.operands()) {
    if (operand.rank() > 0) return operand.shape();
  }
  return Shape({op.result().shape().NumElements()});
}

// The builder of the original op has already required that the shapes be equal.
Replacement FlattenElementwise(const Match& m, Builder& b) {
  const Op& op = m.root();
  if (IsLegal(op)) return Decline("its operands are ranked");
  const Shape shape = WorkingShape(op);
  std::vector<Value> operands;
  for (Value operand : op.operands()) {
    operands.push_back(operand.type().is_scalar() ? BroadcastTo(operand, shape)
                                                  : Reshape(operand, shape));
  }
  return Reshape(RebuildElementwise(op, std::move(operands), b),
                 op.result().shape());
}

}  // namespace

absl::Status FlattenUnranked(Module& module, const Target& /*target*/) {
  const Pattern x = Pattern::Any("x");
  const Pattern inner = Reshape(x);
  const Rule rules[] = {
      Rule("flatten-elementwise", Pattern::Having(kElementwise),
           FlattenElementwise),
      Rule("cancel-reshapes", Reshape(inner),
           [=](const Match& m, Builder&) -> Replacement {
             if (m[inner].shape().is_ranked()) return Decline("it is ranked");
             return Reshape(m[x], m.root().result().shape());
           }),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering(IsLegal));
}

}  // namespace graft
