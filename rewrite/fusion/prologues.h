// The fuse-prologues pass.

#ifndef GRAFT_REWRITE_FUSION_PROLOGUES_H_
#define GRAFT_REWRITE_FUSION_PROLOGUES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Fusion stores whatever a loop of a lowering or a user reads. If the loop goes
// once through such a buffer, in order, as a scan or a scatter does, and a
// cheap elementwise kernel fills it, this computes each element where it is
// loaded.
absl::Status FusePrologues(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_PROLOGUES_H_
