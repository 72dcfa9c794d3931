#include "graft/rewrite/rules/trip_count.h"

#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "graft/rewrite/engine/constants.h"

namespace graft {
namespace {

constexpr int kMaxDepthOfBound = 6;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

// The values of an integer type that an Index can hold, and negate.
struct Range {
  int64_t least;
  int64_t most;
};

Range RangeOf(ElementType element) {
  const int bits = 8 * ByteWidth(element);
  const bool is_signed = IsSigned(element);
  if (bits >= 64) return {is_signed ? -kLargest : 0, kLargest};
  const int64_t least = is_signed ? -(int64_t{1} << (bits - 1)) : 0;
  return {least, least + (int64_t{1} << bits) - 1};
}

std::optional<Index> Wrapped(const Index& index, ElementType element) {
  if (!index.IsSize() || index.Overflowed()) return std::nullopt;
  const Range range = RangeOf(element);
  const bool is_large_enough = ProveAtMost(range.least, index);
  if (ByteWidth(element) >= 8) {
    if (IsSigned(element) || is_large_enough) return index;
    return std::nullopt;
  }
  if (is_large_enough && ProveAtMost(index, range.most)) return index;
  return Mod(index - range.least, range.most - range.least + 1) + range.least;
}

// The integer scalar as an expression of sizes.
std::optional<Index> AsSize(Value value, int depth = 0) {
  const Op* op = value.op();
  const ElementType element = value.element();
  if (op == nullptr || !IsInteger(element) || depth > kMaxDepthOfBound)
    return std::nullopt;
  if (const Tensor* constant = ConstantOf(value)) {
    const absl::int128 number = constant->GetInteger(0);
    if (number < -kLargest || number > kLargest) return std::nullopt;
    return static_cast<int64_t>(number);
  }
  if (op->Is(Opcode::kIndexValue))
    return Wrapped(op->attributes().GetIndex("value"), element);
  if (!op->Has(kElementwise)) return std::nullopt;
  std::vector<Index> x;
  for (const Value operand : op->operands()) {
    const std::optional<Index> size = AsSize(operand, depth + 1);
    if (!size) return std::nullopt;
    x.push_back(*size);
  }
  switch (op->opcode()) {
    case Opcode::kConvert:
      return Wrapped(x[0], element);
    case Opcode::kAdd:
      return Wrapped(x[0] + x[1], element);
    case Opcode::kSubtract:
      return Wrapped(x[0] - x[1], element);
    case Opcode::kMultiply:
      return Wrapped(x[0] * x[1], element);
    case Opcode::kMinimum:
      return Min(x[0], x[1]);
    case Opcode::kMaximum:
      return Max(x[0], x[1]);
    default:
      return std::nullopt;
  }
}

// What a trip adds to a carried value, or 0 if that is not a constant.
int64_t StepOf(const Block& body, int position) {
  const Op* next = body.returned()[position].op();
  if (next == nullptr ||
      !(next->Is(Opcode::kAdd) || next->Is(Opcode::kSubtract)))
    return 0;
  const Value counter = body.argument(position);
  const int side = next->Is(Opcode::kAdd) && next->operand(1) == counter;
  const std::optional<Index> step = AsSize(next->operand(1 - side));
  if (next->operand(side) != counter || !step || !step->is_constant() ||
      step->constant() < -kLargest)
    return 0;
  return next->Is(Opcode::kAdd) ? step->constant() : -step->constant();
}

}  // namespace

std::optional<Index> TripCount(const Op& loop) {
  const Block& condition = loop.region(0);
  const Op* test = condition.returned()[0].DefinedBy(Opcode::kCompare);
  if (test == nullptr) return std::nullopt;
  for (const Op& op : condition) {
    if (op.Contains(kHasEffects)) return std::nullopt;
  }
  const auto is_carried = [&](Value value) {
    return value.op() == nullptr && value.block() == &condition;
  };
  const int side = is_carried(test->operand(0)) ? 0 : 1;
  const Value counter = test->operand(side);
  if (!is_carried(counter)) return std::nullopt;
  const std::optional<Index> first = AsSize(loop.operand(counter.position()));
  const std::optional<Index> limit = AsSize(test->operand(1 - side));
  const int64_t step = StepOf(loop.region(1), counter.position());
  if (!first || !limit || step == 0) return std::nullopt;

  // From here on, a counter that goes down is mirrored.
  const int64_t sign = step > 0 ? 1 : -1;
  const std::string& direction =
      test->attributes().GetString("comparison_direction");
  const bool is_inclusive = direction == "LE" || direction == "GE";
  const Index distance = (*limit - *first) * sign + (is_inclusive ? 1 : 0);
  const bool moves_to_limit =
      direction == "NE"
          ? step == sign && ProveNonNegative(distance)
          : direction[0] == ((side == 0) == (step > 0) ? 'L' : 'G');
  const Range range = RangeOf(counter.element());
  const int64_t overshoot = step * sign - (is_inclusive ? 0 : 1);
  const int64_t end_of_type = step > 0 ? range.most : -range.least;
  if (!moves_to_limit ||
      (overshoot > 0 && !ProveAtMost(*limit * sign, end_of_type - overshoot)))
    return std::nullopt;
  Index count = CeilDiv(distance, step * sign);
  if (count.Overflowed()) return std::nullopt;
  return count;
}

}  // namespace graft
