#include "graft/rewrite/op_queries.h"

#include "graft/ir/loop.h"

namespace graft {

bool HasOp(Op& op, Opcode opcode) {
  bool holds = false;
  op.Walk([&](Op& inner) { holds |= inner.Is(opcode); });
  return holds;
}

Value SelectorOf(const Op& control) {
  return control.Is(Opcode::kWhile) ? control.region(0).returned()[0]
                                    : control.operand(0);
}

bool MayHaveAlias(Value root) {
  return root.DefinedBy(Opcode::kGlobal) != nullptr;
}

absl::flat_hash_set<Value> ChangingBuffers(const Op& kernel) {
  absl::flat_hash_set<Value> roots;
  kernel.region().Walk([&](Op& op) {
    if (!IsAccess(op)) return;
    const Value root = RootBuffer(op.operands().back());
    if (op.Is(Opcode::kStore) || MayHaveAlias(root)) roots.insert(root);
  });
  return roots;
}

}  // namespace graft
