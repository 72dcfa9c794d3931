#include "graft/rewrite/merging/liveness.h"

#include <algorithm>

#include "graft/ir/control_flow.h"

namespace graft {

namespace merging {
namespace {

// Looks both ways, and so no further than the ops are apart.
bool Precedes(const Op* a, const Op* b) {
  const Op* down = a;
  for (const Op* up = a; up != b && down != b && down != nullptr;) {
    down = down->next();
    if (up != nullptr) up = up->previous();
  }
  return down == b;
}

}  // namespace

Op* AncestorIn(const Block& block, Op* op) {
  while (op != nullptr && op->block() != &block) op = op->parent();
  return op;
}

Liveness LivenessOf(Value root, absl::Span<Op* const> ops) {
  const Block& block = *ops[0]->block();
  if (root.DefinedBy(Opcode::kAlloc) == nullptr || !IsDefinedIn(block, root))
    return {true, true};
  Liveness liveness;
  for (std::vector<Value> aliases = {root}; !aliases.empty();) {
    const Value alias = aliases.back();
    aliases.pop_back();
    for (Op* user : alias.Users()) {
      Op* outer = AncestorIn(block, user);
      if (user->Is(Opcode::kView)) {
        aliases.push_back(user->result());
      } else if (std::find(ops.begin(), ops.end(), outer) != ops.end()) {
        continue;
      } else if (Precedes(outer, ops.back())) {
        liveness.earlier_users.push_back(outer);
      } else {
        liveness.after = true;
      }
    }
  }
  liveness.before = !liveness.earlier_users.empty();
  return liveness;
}

}  // namespace merging

}  // namespace graft
