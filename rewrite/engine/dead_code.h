// Removes ops whose results and effects nobody can see.

#ifndef GRAFT_REWRITE_ENGINE_DEAD_CODE_H_
#define GRAFT_REWRITE_ENGINE_DEAD_CODE_H_

#include "absl/functional/function_ref.h"
#include "graft/ir/op.h"

namespace graft {

// True if the op is unused, and neither it nor its regions have effects.
bool IsDead(const Op& op);

// Erases all dead ops, at any depth.
void RemoveDeadCode(Block& block);

// Erases an unused op, and then those that only it kept alive. `on_erase` sees
// each of them just before it goes.
void EraseWithOrphans(Op& op, absl::FunctionRef<void(Op&)> on_erase);

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_DEAD_CODE_H_
