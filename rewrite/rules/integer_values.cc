#include "graft/rewrite/rules/integer_values.h"

#include <limits>
#include <string>
#include <vector>

#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/size_bounds.h"

namespace graft {
namespace {

constexpr int kMaxDepth = 6;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

// A hash of a size, or a high power of one, wraps around.
bool IsSizeWithin64Bits(const Index& index) {
  return index.is_constant() ||
         (index.IsSize() && IsAlwaysAtMost(index, kLargest));
}

std::optional<Index> Wrapped(const Index& index, ElementType element) {
  if (index.Overflowed()) return std::nullopt;
  const IntegerRange range = RangeOf(element);
  const bool is_large_enough = ProveAtMost(range.least, index);
  if (ByteWidth(element) >= 8) {
    const bool fits = IsSizeWithin64Bits(index)
                          ? is_large_enough || IsSigned(element)
                          : is_large_enough && ConstantUpperBound(index);
    if (!fits) return std::nullopt;
    return index;
  }
  if (is_large_enough && ProveAtMost(index, range.most)) return index;
  return Mod(index - range.least, range.most - range.least + 1) + range.least;
}

std::optional<Index> Read(Value value, int depth);

// The outcome of an order comparison, if it is always the same.
std::optional<bool> Decide(Value condition, int depth) {
  const Op* test = condition.DefinedBy(Opcode::kCompare);
  if (test == nullptr) return std::nullopt;
  const std::string& direction =
      test->attributes().GetString("comparison_direction");
  const int small = direction[0] == 'L' ? 0 : 1;
  const std::optional<Index> a = Read(test->operand(small), depth + 1);
  const std::optional<Index> b = Read(test->operand(1 - small), depth + 1);
  if (!a || !b || direction == "EQ" || direction == "NE") return std::nullopt;
  const Index margin = *b - *a - (direction[1] == 'T' ? 1 : 0);
  if (ProveNonNegative(margin)) return true;
  if (ProveAtMost(margin, -1)) return false;
  return std::nullopt;
}

std::optional<Index> Read(Value value, int depth) {
  const Op* op = value.op();
  const ElementType element = value.element();
  if (op == nullptr || !IsInteger(element) || depth > kMaxDepth)
    return std::nullopt;
  if (const Tensor* constant = ConstantOf(value)) {
    const absl::int128 number = constant->GetInteger(0);
    if (number < -kLargest || number > kLargest) return std::nullopt;
    return static_cast<int64_t>(number);
  }
  if (op->Is(Opcode::kIndexValue))
    return Wrapped(op->attributes().GetIndex("value"), element);
  if (!op->Has(kElementwise)) return std::nullopt;
  if (op->Is(Opcode::kSelect)) {
    const std::optional<bool> holds = Decide(op->operand(0), depth);
    if (!holds) return std::nullopt;
    return Read(op->operand(*holds ? 1 : 2), depth + 1);
  }
  std::vector<Index> x;
  for (const Value operand : op->operands()) {
    const std::optional<Index> index = Read(operand, depth + 1);
    if (!index) return std::nullopt;
    x.push_back(*index);
  }
  switch (op->opcode()) {
    case Opcode::kConvert:
      return Wrapped(x[0], element);
    case Opcode::kAdd:
      return Wrapped(x[0] + x[1], element);
    case Opcode::kSubtract:
      return Wrapped(x[0] - x[1], element);
    case Opcode::kMultiply:
      // An index can't hold every product of two u32.
      if (element == ElementType::kU32 && !ProveAtMost(x[0] * x[1], kLargest))
        return std::nullopt;
      return Wrapped(x[0] * x[1], element);
    case Opcode::kMinimum:
      return Min(x[0], x[1]);
    case Opcode::kMaximum:
      return Max(x[0], x[1]);
    default:
      return std::nullopt;
  }
}

}  // namespace

IntegerRange RangeOf(ElementType element) {
  const int bits = 8 * ByteWidth(element);
  const bool is_signed = IsSigned(element);
  if (bits >= 64) return {is_signed ? -kLargest : 0, kLargest};
  const int64_t least = is_signed ? -(int64_t{1} << (bits - 1)) : 0;
  return {least, least + (int64_t{1} << bits) - 1};
}

std::optional<Index> AsIndex(Value value) { return Read(value, 0); }

int64_t StepOf(const Block& body, int position) {
  const Op* next = body.returned()[position].op();
  if (next == nullptr ||
      !(next->Is(Opcode::kAdd) || next->Is(Opcode::kSubtract)))
    return 0;
  const Value counter = body.argument(position);
  const int side = next->Is(Opcode::kAdd) && next->operand(1) == counter;
  const std::optional<Index> step = AsIndex(next->operand(1 - side));
  if (next->operand(side) != counter || !step || !step->is_constant() ||
      step->constant() < -kLargest)
    return 0;
  return next->Is(Opcode::kAdd) ? step->constant() : -step->constant();
}

}  // namespace graft
