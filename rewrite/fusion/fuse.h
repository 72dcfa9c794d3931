// The fuse pass.

#ifndef GRAFT_REWRITE_FUSION_FUSE_H_
#define GRAFT_REWRITE_FUSION_FUSE_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Replaces all tensor arithmetic by `loop` ops on buffers, as few as is wise.
// Each output ends up in an alloc of its own.
absl::Status Fuse(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_FUSE_H_
