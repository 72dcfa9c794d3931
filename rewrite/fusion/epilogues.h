// The fuse-epilogues pass.

#ifndef GRAFT_REWRITE_FUSION_EPILOGUES_H_
#define GRAFT_REWRITE_FUSION_EPILOGUES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Fusion can't see into a loop that a lowering or a user wrote. This moves an
// elementwise kernel that reads such a loop's result into the loop, to where
// each element is stored. A result that nothing else reads is then not stored.
absl::Status FuseEpilogues(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_EPILOGUES_H_
