// After fusion: makes one kernel of a loop or branch over small tensors, and of
// neighbouring kernels that do a little work for each member of a batch.

#ifndef GRAFT_REWRITE_MERGING_MERGE_KERNELS_H_
#define GRAFT_REWRITE_MERGING_MERGE_KERNELS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status MergeKernels(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_MERGE_KERNELS_H_
