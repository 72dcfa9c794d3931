#include "graft/rewrite/engine/constants.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "graft/ir/interpreter/interpreter.h"

namespace graft {
namespace {

constexpr int64_t kMaxFoldedElements = 1024;
// Keeps a look at each link of a long chain from taking quadratic time.
constexpr int kMaxMovesOfSplat = 4;

}  // namespace

const Tensor* ConstantOf(Value value) {
  const Op* op = value.DefinedBy(Opcode::kConstant);
  return op ? &op->attributes().GetTensor("value") : nullptr;
}

std::optional<Tensor> SplatOf(Value value) {
  for (int i = 0; i < kMaxMovesOfSplat; ++i) {
    const Op* op = value.op();
    if (!op || !op->Has(kMovesData) || op->num_operands() != 1) break;
    value = op->operand(0);
  }
  const Tensor* constant = ConstantOf(value);
  if (!constant || constant->size() != 1) return std::nullopt;
  return constant->Reinterpret(constant->element(), {});
}

std::optional<std::vector<Tensor>> Fold(const Op& op) {
  if (op.num_operands() == 0 || op.num_regions() > 0 ||
      op.Has(kHasEffects | kTerminator)) {
    return std::nullopt;
  }
  std::vector<Tensor> operands;
  int64_t largest = 0;
  for (Value operand : op.operands()) {
    const Tensor* constant = ConstantOf(operand);
    if (!constant) return std::nullopt;
    operands.push_back(*constant);
    largest = std::max(largest, constant->size());
  }
  for (const Type& type : TypesOf(op.results())) {
    if (type.is_buffer || !type.shape.StaticDims() ||
        !ProveAtMost(type.shape.NumElements(),
                     std::min(largest, kMaxFoldedElements))) {
      return std::nullopt;
    }
  }
  // An op with a symbol in its attributes can't be evaluated yet.
  absl::StatusOr<std::vector<Tensor>> results = Evaluate(op, operands);
  if (!results.ok()) return std::nullopt;
  return *std::move(results);
}

}  // namespace graft
