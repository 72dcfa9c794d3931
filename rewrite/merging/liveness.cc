#include "graft/rewrite/merging/liveness.h"

#include <optional>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"

namespace graft {

namespace merging {
namespace {

// Keeps merging linear where many loops use one buffer.
constexpr size_t kMaxOpsSearched = 1024;

// The ops of their block, apart from `ops`, that use the buffer or a view of
// it. Empty if they are too many to search.
std::optional<absl::flat_hash_set<const Op*>> OtherUsers(
    Value root, absl::Span<Op* const> ops) {
  absl::flat_hash_set<const Op*> others;
  for (std::vector<Value> aliases = {root}; !aliases.empty();) {
    const Value alias = aliases.back();
    aliases.pop_back();
    for (Op* user : alias.Users()) {
      if (user->Is(Opcode::kView)) {
        aliases.push_back(user->result());
      } else {
        others.insert(AncestorIn(*ops[0]->block(), user));
      }
      if (others.size() > kMaxOpsSearched) return std::nullopt;
    }
  }
  for (const Op* op : ops) others.erase(op);
  return others;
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
  auto others = OtherUsers(root, ops);
  if (!others) return {true, true};
  Liveness liveness;
  size_t searched = 0;
  for (Op* op = ops.back(); !others->empty() && op != root.op();
       op = op->previous()) {
    if (++searched > kMaxOpsSearched) return {true, true};
    if (others->erase(op) > 0) liveness.earlier_users.push_back(op);
  }
  liveness.before = !liveness.earlier_users.empty();
  liveness.after = !others->empty();
  return liveness;
}

}  // namespace merging

}  // namespace graft
