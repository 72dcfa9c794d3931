#include "graft/rewrite/schedule/monoid.h"

#include <utility>

#include "graft/ir/cloner.h"
#include "graft/ir/combiner.h"
#include "graft/ir/tensor_ops.h"

namespace graft {

Monoid::Monoid(const Block& combiner, Builder& builder,
               std::function<Value(Value)> outer)
    : combiner_(&combiner), b_(&builder), outer_(std::move(outer)) {
  for (int i = 0; i < std::ssize(combiner.returned()); ++i) {
    const ElementType element = combiner.argument(i).element();
    const std::optional<Opcode> op = CombiningOp(combiner, i);
    const std::optional<Tensor> identity =
        op ? IdentityOf(*op, element) : std::nullopt;
    has_flag_ |= !identity;
    identities_.push_back(identity.value_or(Tensor::IntegerScalar(element, 0)));
  }
  if (has_flag_)
    identities_.push_back(Tensor::IntegerScalar(ElementType::kBool, 0));
}

bool Monoid::IsFloatSum() const {
  for (const Op& op : *combiner_) {
    if (op.Is(Opcode::kAdd) && IsFloat(op.result().element())) return true;
  }
  return false;
}

Monoid::Values Monoid::Identity() const {
  Values values;
  for (const Tensor& identity : identities_)
    values.push_back(b_->Constant(identity));
  return values;
}

Monoid::Values Monoid::Lift(Values contributions) const {
  if (has_flag_) contributions.push_back(b_->Constant(ElementType::kBool, 1));
  return contributions;
}

Monoid::Values Monoid::Combine(const Values& a, const Values& b) const {
  const int count = static_cast<int>(combiner_->returned().size());
  Values pairs(a.begin(), a.begin() + count);
  pairs.insert(pairs.end(), b.begin(), b.begin() + count);
  Cloner cloner(*b_);
  for (const Op& op : *combiner_) {
    for (const Value operand : op.operands()) {
      if (operand.block() != combiner_) cloner.Map(operand, outer_(operand));
    }
  }
  Values combined = cloner.Inline(*combiner_, pairs);
  if (!has_flag_) return combined;
  for (int i = 0; i < count; ++i)
    combined[i] = Select(a.back(), Select(b.back(), combined[i], a[i]), b[i]);
  combined.push_back(a.back() | b.back());
  return combined;
}

Monoid::Values Monoid::Finish(Values initial_values,
                              const Values& total) const {
  Values results = Combine(Lift(std::move(initial_values)), total);
  results.resize(combiner_->returned().size());
  return results;
}

Monoid::Values Monoid::CombinePairs(absl::Span<const Value> pairs) const {
  const auto* middle = pairs.begin() + pairs.size() / 2;
  return Combine({pairs.begin(), middle}, {middle, pairs.end()});
}

}  // namespace graft
