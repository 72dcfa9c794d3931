// The steps from a partition to its finished kernel.

#ifndef GRAFT_REWRITE_MERGING_MERGED_KERNEL_H_
#define GRAFT_REWRITE_MERGING_MERGED_KERNEL_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/op.h"
#include "graft/rewrite/merging/partition.h"
#include "graft/rewrite/pass.h"

namespace graft {

namespace merging {

// A kernel of up to this many ops for each member becomes straight-line code.
inline constexpr int64_t kMaxUnrolledOps = 3000;

// Replaces the partition's ops by one kernel, where the last of them stood.
// Returns false, with the ops as they were, if that turns out to be impossible.
absl::StatusOr<bool> ReplaceByKernel(absl::Span<Op* const> ops,
                                     const Partition& partition,
                                     const Target& target);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_MERGED_KERNEL_H_
