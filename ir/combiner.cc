#include "graft/ir/combiner.h"

#include <limits>

namespace graft {

std::optional<Tensor> IdentityOf(Opcode opcode, ElementType element) {
  // Conversion from an infinity saturates to an integer type's limit.
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool is_bool = element == ElementType::kBool;
  switch (opcode) {
    case Opcode::kAdd:
      return Tensor::RealScalar(element, -0.0, -0.0);
    case Opcode::kOr:
    case Opcode::kXor:
      return Tensor::IntegerScalar(element, 0);
    case Opcode::kAnd:
      return Tensor::IntegerScalar(element, -1);
    case Opcode::kMultiply:
      return Tensor::IntegerScalar(element, 1);
    case Opcode::kMaximum:
      return Tensor::RealScalar(element, is_bool ? 0 : -kInfinity, -kInfinity);
    case Opcode::kMinimum:
      return Tensor::RealScalar(element, kInfinity, kInfinity);
    default:
      return std::nullopt;
  }
}

std::optional<Opcode> CombiningOp(const Block& combiner, int i) {
  const Op* op = combiner.returned()[i].op();
  if (op == nullptr || !op->Has(kCommutative)) return std::nullopt;
  const Value accumulator = combiner.argument(i);
  const Value contribution =
      combiner.arguments()[combiner.returned().size() + i];
  const bool combines =
      op->operands() == std::vector{accumulator, contribution} ||
      op->operands() == std::vector{contribution, accumulator};
  if (!combines) return std::nullopt;
  return op->opcode();
}

}  // namespace graft
