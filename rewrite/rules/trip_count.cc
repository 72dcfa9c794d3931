#include "graft/rewrite/rules/trip_count.h"

#include <cstdint>
#include <string>

#include "graft/rewrite/rules/integer_values.h"

namespace graft {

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
  const std::optional<Index> first = AsIndex(loop.operand(counter.position()));
  const std::optional<Index> limit = AsIndex(test->operand(1 - side));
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
  const IntegerRange range = RangeOf(counter.element());
  const int64_t overshoot = step * sign - (is_inclusive ? 0 : 1);
  const int64_t end_of_type = step > 0 ? range.most : -range.least;
  if (!moves_to_limit ||
      (overshoot > 0 && !ProveAtMost(*limit * sign, end_of_type - overshoot)))
    return std::nullopt;
  Index count = CeilDiv(distance, step * sign);
  if (count.Overflowed() || !count.IsSize()) return std::nullopt;
  return count;
}

}  // namespace graft
