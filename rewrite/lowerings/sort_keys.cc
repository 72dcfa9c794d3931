#include "graft/rewrite/lowerings/sort_keys.h"

#include <algorithm>

#include "graft/ir/cloner.h"

namespace graft {

SortKeys::SortKeys(const Op& sort, Builder& b)
    : comparator_(sort.region()), b_(b) {
  for (const Value argument : comparator_.arguments()) {
    sides_[argument] = argument.position() % 2 == 0 ? kLeft : kRight;
    for_all_elements_[argument] = sort.operand(argument.position() / 2);
  }
  std::vector<Op*> made;
  for (Op& op : comparator_) {
    int sides =
        op.Has(kElementwise) || op.Is(Opcode::kConstant) ? kNeither : kBoth;
    for (const Value operand : op.operands()) sides |= SidesOf(operand);
    for (const Value result : op.results()) {
      sides_[result] = static_cast<Sides>(sides);
    }
    if (sides != kBoth) {
      for_all_elements_[op.result()] = ForAllElements(op, made);
      continue;
    }
    for (const Value operand : op.operands()) {
      if (!IsOneSided(operand)) continue;
      const Value tensor = for_all_elements_[operand];
      const auto found = std::find(tensors_.begin(), tensors_.end(), tensor);
      uses_.emplace_back(operand, found - tensors_.begin());
      if (found == tensors_.end()) tensors_.push_back(tensor);
    }
  }
}

Value SortKeys::Compare(absl::Span<const Value> left,
                        absl::Span<const Value> right) const {
  Cloner cloner(b_);
  for (const auto& [value, key] : uses_) {
    cloner.Map(value, (SidesOf(value) == kLeft ? left : right)[key]);
  }
  for (Op& op : comparator_) {
    if (!op.Has(kTerminator) && !IsOneSided(op.result())) cloner.Clone(op);
  }
  return cloner(comparator_.returned()[0]);
}

SortKeys::Sides SortKeys::SidesOf(Value value) const {
  const auto found = sides_.find(value);
  return found == sides_.end() ? kNeither : found->second;
}

bool SortKeys::IsOneSided(Value value) const {
  return SidesOf(value) == kLeft || SidesOf(value) == kRight;
}

// The two sides usually do the same, and then share their keys.
Value SortKeys::ForAllElements(Op& op, std::vector<Op*>& made) {
  Cloner cloner(b_);
  for (const Value operand : op.operands()) {
    const auto found = for_all_elements_.find(operand);
    if (found != for_all_elements_.end()) cloner.Map(operand, found->second);
  }
  const std::vector<Value> operands = cloner(op.operands());
  for (const Op* other : made) {
    if (other->opcode() == op.opcode() && other->operands() == operands &&
        other->attributes() == op.attributes() &&
        other->result().element() == op.result().element()) {
      return other->result();
    }
  }
  cloner.Clone(op);
  const Value tensor = cloner(op.result());
  if (tensor) made.push_back(tensor.op());
  return tensor;
}

}  // namespace graft
