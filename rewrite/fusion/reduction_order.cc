#include "graft/rewrite/fusion/reduction_order.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/combiner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"

namespace graft {

namespace fusion {
namespace {

// Gives equal numbers to expressions that differ only in commuting operands.
class Expressions {
 public:
  // Of what the region returns, perhaps with its two sides exchanged.
  std::vector<int> Results(const Block& region, bool exchanges) {
    const int count = static_cast<int>(region.arguments().size());
    for (const Value argument : region.arguments())
      numbers_[argument] =
          -1 - (argument.position() + (exchanges ? count / 2 : 0)) % count;
    for (const Op& op : region) {
      for (const Value result : op.results())
        numbers_[result] = Number(op, result);
    }
    return NumbersOf(region.returned());
  }

 private:
  struct Expression {
    bool operator==(const Expression&) const = default;
    template <typename H>
    friend H AbslHashValue(H state, const Expression& e) {
      return H::combine(std::move(state), e.opcode, e.operands,
                        e.attributes.Hash());
    }

    Opcode opcode;
    ElementType element;
    std::vector<int> operands;
    Attributes attributes;
  };

  std::vector<int> NumbersOf(absl::Span<const Value> values) {
    std::vector<int> numbers;
    for (const Value value : values)
      numbers.push_back(numbers_.try_emplace(value, next_++).first->second);
    return numbers;
  }

  int Number(const Op& op, Value result) {
    if (!op.Has(kElementwise) && !op.Is(Opcode::kConstant)) return next_++;
    Expression e = {op.opcode(), result.element(), NumbersOf(op.operands()),
                    op.attributes()};
    std::string direction = e.attributes.GetString("comparison_direction");
    if (op.Has(kCommutative) || direction == "EQ" || direction == "NE") {
      std::sort(e.operands.begin(), e.operands.end());
    } else if (direction == "GT" || direction == "GE") {
      direction[0] = 'L';
      e.attributes.Set("comparison_direction", direction);
      std::swap(e.operands[0], e.operands[1]);
    }
    return expressions_.try_emplace(std::move(e), next_++).first->second;
  }

  absl::flat_hash_map<Value, int> numbers_;
  absl::flat_hash_map<Expression, int> expressions_;
  int next_ = 0;
};

bool Commutes(const Block& region) {
  Expressions expressions;
  const std::vector<int> plain =
      expressions.Results(region, /*exchanges=*/false);
  return plain == expressions.Results(region, /*exchanges=*/true);
}

// The condition, if result i of two is one of its own two arguments.
Value ChoiceOf(const Block& region, int i) {
  const Op* select = region.returned()[i].DefinedBy(Opcode::kSelect);
  const std::vector<Value> own = {region.argument(i), region.argument(2 + i)};
  const bool chooses =
      select != nullptr && std::is_permutation(own.begin(), own.end(),
                                               select->operands().begin() + 1);
  return chooses ? select->operand(0) : Value();
}

bool DependsOn(const Block& region, Value value, Value source) {
  absl::flat_hash_set<Value> reached = {source};
  for (const Op& op : region) {
    for (const Value operand : op.operands()) {
      if (op.num_results() > 0 && reached.contains(operand))
        reached.insert(op.result());
    }
  }
  return reached.contains(value);
}

// True if operand i counts along the one reduced axis, from its initial value
// or above.
bool IsPosition(const Op& reduce, int i) {
  const std::vector<int64_t>& axes = reduce.attributes().GetInts("dimensions");
  const Tensor* first = ConstantOf(reduce.operand(2 + i));
  Value positions = reduce.operand(i);
  if (axes.size() != 1 || !IsInteger(positions.element()) ||
      ByteWidth(positions.element()) < 4 || first == nullptr ||
      first->GetInteger(0) > 0)
    return false;
  int64_t axis = axes[0];
  if (const Op* broadcast = positions.DefinedBy(Opcode::kBroadcastInDim)) {
    const std::vector<int64_t>& kept =
        broadcast->attributes().GetInts("broadcast_dimensions");
    const Index extent = positions.dims()[axis];
    axis = std::find(kept.begin(), kept.end(), axis) - kept.begin();
    positions = broadcast->operand(0);
    if (axis == positions.rank() || positions.dims()[axis] != extent)
      return false;
  }
  const Op* iota = positions.DefinedBy(Opcode::kIota);
  return iota != nullptr && iota->attributes().GetInt("iota_dimension") == axis;
}

// Which of two results is the position of the other, or -1.
int PositionResult(const Op& reduce) {
  const Block& region = reduce.region();
  for (int i = 0; i < 2 && reduce.num_results() == 2; ++i) {
    const Value choice = ChoiceOf(region, i);
    const Value other = ChoiceOf(region, 1 - i);
    if (choice && IsPosition(reduce, i) &&
        (other ? DependsOn(region, choice, other)
               : CombiningOp(region, 1 - i).has_value()))
      return i;
  }
  return -1;
}

}  // namespace

ReductionOrder OrderOf(const Op& reduce) {
  if (Commutes(reduce.region())) return ReductionOrder::kAny;
  return PositionResult(reduce) >= 0 ? ReductionOrder::kByPosition
                                     : ReductionOrder::kSerial;
}

std::vector<Value> CombineParts(const Op& reduce, std::vector<Value> pairs,
                                Builder& b) {
  if (OrderOf(reduce) == ReductionOrder::kByPosition) {
    const int position = PositionResult(reduce);
    const Value is_reversed = Lt(pairs[2 + position], pairs[position]);
    const std::vector<Value> given = pairs;
    for (int i = 0; i < 4; ++i)
      pairs[i] = Select(is_reversed, given[i ^ 2], given[i]);
  }
  return Cloner(b).Inline(reduce.region(), pairs);
}

}  // namespace fusion

}  // namespace graft
