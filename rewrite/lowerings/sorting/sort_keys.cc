#include "graft/rewrite/lowerings/sorting/sort_keys.h"

#include <limits>

#include "absl/algorithm/container.h"
#include "graft/ir/cloner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/rules/algebra.h"

namespace graft {

SortKeys::SortKeys(const Op& sort, Builder& b)
    : comparator_(sort.region()), b_(b) {
  for (const Value argument : comparator_.arguments()) {
    sides_[argument] = argument.position() % 2 == 0 ? kLeft : kRight;
    twins_[argument] = comparator_.argument(argument.position() / 2 * 2);
  }
  std::vector<const Op*> distinct;
  for (const Op& op : comparator_) {
    int sides =
        op.Has(kElementwise) || op.Is(Opcode::kConstant) ? kNeither : kBoth;
    for (const Value operand : op.operands()) sides |= SidesOf(operand);
    for (const Value result : op.results()) {
      sides_[result] = static_cast<Sides>(sides);
    }
    if (sides != kBoth) {
      FindTwin(op, distinct);
      continue;
    }
    NoteKeys(op);
    for (int i = 0; i < op.num_regions(); ++i)
      op.region(i).Walk([&](Op& inner) { NoteKeys(inner); });
  }
  criteria_ = FindCriteria();
}

std::vector<ElementType> SortKeys::types() const {
  std::vector<ElementType> types;
  types.reserve(keys_.size());
  for (const Value key : keys_) types.push_back(key.element());
  return types;
}

bool SortKeys::Reads(int operand) const {
  return comparator_.argument(2 * operand).HasUses() ||
         comparator_.argument(2 * operand + 1).HasUses();
}

bool SortKeys::IsOperand(int key, int operand) const {
  return keys_[key] == comparator_.argument(2 * operand);
}

bool SortKeys::IsCanonicalFloat(int key, int operand) const {
  const Value element = comparator_.argument(2 * operand);
  if (!IsFloat(element.element()) || keys_[key].op() == nullptr) return false;
  const Pattern x = Pattern::Any("x");
  const Pattern bits = BitcastConvert(Select(
      graft::Compare(x, x, "NE"), std::numeric_limits<double>::quiet_NaN(),
      Select(graft::Compare(x, 0, "EQ"), 0, x)));
  const Pattern signs =
      ShiftRightArithmetic(bits, BitWidth(element.element()) - 1);
  return IsSigned(keys_[key].element()) &&
         Match::Find(bits ^ ShiftRightLogical(signs, 1), *keys_[key].op(),
                     [&](const Match& m) { return TwinOf(m[x]) == element; });
}

std::vector<Value> SortKeys::Compute(absl::Span<const Value> elements) const {
  Cloner cloner(b_);
  for (const Value argument : comparator_.arguments()) {
    cloner.Map(argument, elements[argument.position() / 2]);
  }
  for (Op& op : comparator_) {
    if (op.num_results() != 1 || SidesOf(op.result()) == kBoth) continue;
    const Value twin = TwinOf(op.result());
    if (twin == op.result()) {
      cloner.Clone(op);
    } else {
      cloner.Map(op.result(), cloner(twin));
    }
  }
  return cloner(keys_);
}

// A comparator such as <= is true both ways for a tie.
Value SortKeys::Overtakes(absl::Span<const Value> later,
                          absl::Span<const Value> earlier) const {
  const Value is_less = Compare(later, earlier);
  return criteria_.empty() ? is_less & Not(Compare(earlier, later)) : is_less;
}

Value SortKeys::Compare(absl::Span<const Value> left,
                        absl::Span<const Value> right) const {
  Cloner cloner(b_);
  for (const Value use : uses_) {
    cloner.Map(use, (SidesOf(use) == kLeft ? left : right)[KeyOf(use)]);
  }
  for (Op& op : comparator_) {
    if (op.Has(kTerminator)) break;
    if (op.num_results() != 1 || !IsOneSided(op.result())) cloner.Clone(op);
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

Value SortKeys::TwinOf(Value value) const {
  const auto found = twins_.find(value);
  return found == twins_.end() ? value : found->second;
}

// The two sides usually do the same, and then share their keys.
void SortKeys::FindTwin(const Op& op, std::vector<const Op*>& distinct) {
  const auto are_twins = [&](Value a, Value b) {
    return TwinOf(a) == TwinOf(b);
  };
  for (const Op* other : distinct) {
    if (other->opcode() == op.opcode() &&
        absl::c_equal(other->operands(), op.operands(), are_twins) &&
        other->attributes() == op.attributes() &&
        other->result().element() == op.result().element()) {
      twins_[op.result()] = other->result();
      return;
    }
  }
  distinct.push_back(&op);
}

// Each value of one side that meets the other in `op` needs a key.
void SortKeys::NoteKeys(const Op& op) {
  for (const Value operand : op.operands()) {
    if (!IsOneSided(operand)) continue;
    uses_.push_back(operand);
    if (KeyOf(operand) == std::ssize(keys_)) keys_.push_back(TwinOf(operand));
  }
}

int SortKeys::KeyOf(Value value) const {
  return static_cast<int>(absl::c_find(keys_, TwinOf(value)) - keys_.begin());
}

// For a comparison of one key's two sides: by == if `of_ties`, else by < or >.
std::optional<SortKeys::Criterion> SortKeys::CriterionOf(Value comparison,
                                                         bool of_ties) const {
  const Op* op = comparison.DefinedBy(Opcode::kCompare);
  if (op == nullptr || SidesOf(comparison) != kBoth) return std::nullopt;
  const Value first = op->operand(0);
  const std::string& direction =
      op->attributes().GetString("comparison_direction");
  const bool fits =
      of_ties ? direction == "EQ" : direction == "LT" || direction == "GT";
  if (!fits || TwinOf(first) != TwinOf(op->operand(1)) || !IsOneSided(first) ||
      IsComplex(first.element()) || ByteWidth(first.element()) > 8) {
    return std::nullopt;
  }
  return Criterion{KeyOf(first),
                   (direction == "LT") != (SidesOf(first) == kLeft)};
}

std::vector<SortKeys::Criterion> SortKeys::FindCriteria() const {
  const Pattern less = Pattern::Any("less");
  const Pattern tied = Pattern::Any("tied");
  const Pattern rest = Pattern::Any("rest");
  const Pattern forms[] = {less | (tied & rest), Select(tied, rest, less)};
  std::vector<Criterion> criteria;
  Value answer = comparator_.returned()[0];
  const auto take_first = [&](const Match& m) {
    const std::optional<Criterion> order = CriterionOf(m[less], false);
    const std::optional<Criterion> tie = CriterionOf(m[tied], true);
    if (!order || !tie || order->key != tie->key) return false;
    criteria.push_back(*order);
    answer = m[rest];
    return true;
  };
  const auto fits = [&](const Pattern& form) {
    return answer.op() != nullptr &&
           Match::Find(form, *answer.op(), take_first);
  };
  while (absl::c_any_of(forms, fits)) {
  }
  const std::optional<Criterion> last = CriterionOf(answer, false);
  if (!last) return {};
  criteria.push_back(*last);
  return criteria;
}

}  // namespace graft
