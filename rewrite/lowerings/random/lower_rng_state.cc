#include "graft/rewrite/lowerings/random/lower_rng_state.h"

#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/random/globals.h"

namespace graft {
namespace {

constexpr ElementType kCounter = ElementType::kI128;

Value Delta(const Op& op, Builder& b) {
  if (op.num_operands() == 0) {
    return b.Constant(kCounter, op.attributes().GetInt("delta"));
  }
  // Going through the unsigned type keeps the sign from being extended.
  const Value delta = op.operand(0);
  const ElementType unsigned_type =
      TypeOfWidth(kUnsigned, ByteWidth(delta.element())).value_or(kCounter);
  return Convert(Convert(delta, unsigned_type), kCounter);
}

// The counter's low words, most significant first.
Value SplitIntoWords(Value counter, const Type& type) {
  std::vector<Value> words;
  for (int64_t i = type.dims()[0].constant() - 1; i >= 0; --i) {
    const int64_t shift = i * 8 * ByteWidth(type.element);
    const Value bits = shift > 0 ? ShiftRightLogical(counter, shift) : counter;
    words.push_back(Reshape(Convert(bits, type.element), {1}));
  }
  return Concatenate(std::move(words), 0);
}

Replacement LowerUpdate(const Match& m, Builder& b) {
  const Global global = {std::string(kRngStateName),
                         Tensor::IntegerScalar(kCounter, kInitialRngState)};
  GRAFT_ASSIGN_OR_RETURN(const Value state, UseGlobal(global, b));
  const Value old = b.Load(state, {});
  b.Store(old + Delta(m.root(), b), state, {});
  return SplitIntoWords(old, m.root().result().type());
}

bool IsLegal(const Op& op) { return !op.Is(Opcode::kRngGetAndUpdateState); }

}  // namespace

absl::Status LowerRngState(Module& module, const Target& /*target*/) {
  return ApplyRules(
      module,
      {Rule("lower-rng-state", Opcode::kRngGetAndUpdateState, LowerUpdate)},
      RewriteOptions::Lowering(IsLegal));
}

}  // namespace graft
