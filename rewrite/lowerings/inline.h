// Replaces each call with the callee's body, and leaves only the main function.

#ifndef GRAFT_REWRITE_LOWERINGS_INLINE_H_
#define GRAFT_REWRITE_LOWERINGS_INLINE_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Refuses recursion, and calls that pass the limits on nesting or on ops.
absl::Status CheckCalls(const Module& module);

absl::Status Inline(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_INLINE_H_
