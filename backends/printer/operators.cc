#include "graft/backends/printer/operators.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/backends/printer/literals.h"
#include "graft/rewrite/engine/constants.h"

namespace graft {
namespace {

// Narrower scalars would be promoted, and shorter vectors are padded.
bool IsPlain(const Type& type) {
  const int bytes = ByteWidth(type.element);
  if ((ClassOf(type.element) & kReals) == 0 || bytes > 8) return false;
  if (bytes < 4 && (IsFloat(type.element) || type.is_scalar())) return false;
  return type.is_scalar() || LanesOf(type) * bytes >= 16;
}

// Integers wrap, because the source is compiled with -fwrapv.
const char* BinaryOperator(const Op& op) {
  switch (op.opcode()) {
    case Opcode::kAdd:
      return " + ";
    case Opcode::kSubtract:
      return " - ";
    case Opcode::kMultiply:
      return " * ";
    case Opcode::kDivide:
      return IsFloat(op.result().element()) ? " / " : nullptr;
    case Opcode::kAnd:
      return " & ";
    case Opcode::kOr:
      return " | ";
    case Opcode::kXor:
      return " ^ ";
    default:
      return nullptr;
  }
}

// As in " << 3". C++ defines a shift only by less than the width.
std::optional<std::string> ShiftByConstant(const Op& op) {
  const ElementType element = op.result().element();
  const bool is_left = op.Is(Opcode::kShiftLeft);
  if (!is_left && !op.Is(IsSigned(element) ? Opcode::kShiftRightArithmetic
                                           : Opcode::kShiftRightLogical)) {
    return std::nullopt;
  }
  const std::optional<Tensor> amount = SplatOf(op.operand(1));
  if (!amount || amount->GetInteger(0) < 0 ||
      amount->GetInteger(0) >= BitWidth(element) ||
      op.operand(0).type() != op.result().type()) {
    return std::nullopt;
  }
  return absl::StrCat(is_left ? " << " : " >> ",
                      static_cast<int>(amount->GetInteger(0)));
}

}  // namespace

std::string RawType(const Type& type) {
  if (type.is_scalar()) return SourceType(type);
  return absl::StrCat("Raw<", NameOf(type.element), ", ", LanesOf(type), ">");
}

std::optional<std::string> AsOperator(
    const Op& op, absl::FunctionRef<std::string(Value)> raw) {
  if (op.num_results() != 1 || op.result().type().is_buffer ||
      !IsPlain(op.result().type())) {
    return std::nullopt;
  }
  const Type& type = op.result().type();
  if (op.Is(Opcode::kNegate)) return "-" + raw(op.operand(0));
  if (op.Is(Opcode::kBroadcastInDim) && op.operand(0).type().is_scalar() &&
      !type.is_scalar()) {
    // Unlike adding zero, this keeps -0.
    return absl::StrCat(raw(op.operand(0)), " - ", RawType(type), "{}");
  }
  if (const std::optional<std::string> shift = ShiftByConstant(op)) {
    return raw(op.operand(0)) + *shift;
  }
  const char* symbol = BinaryOperator(op);
  const bool shuffles = op.Is(Opcode::kShuffle) && op.operand(0).type() == type;
  if (symbol == nullptr && !shuffles) return std::nullopt;
  const std::string first = raw(op.operand(0));
  const std::string second = raw(op.operand(1));
  if (symbol != nullptr) return first + symbol + second;
  return absl::StrCat("GRAFT_SHUFFLE(", NameOf(type.element), ", ",
                      LanesOf(type), ", ", first, ", ", second, ", ",
                      absl::StrJoin(op.attributes().GetInts("lanes"), ", "),
                      ")");
}

}  // namespace graft
