// Writes neighbouring kernels, or a loop or branch with its kernels, as one
// kernel over the members of a batch.

#ifndef GRAFT_REWRITE_MERGING_JOINING_H_
#define GRAFT_REWRITE_MERGING_JOINING_H_

#include "absl/types/span.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/merging/partition.h"

namespace graft {

namespace merging {

// `ops` are those of the partition, in order. Small buffers become local
// arrays, and a swap becomes a copy. Returns null if a buffer that must be
// local can't be. The ops themselves stay.
Op* JoinKernels(absl::Span<Op* const> ops, const Partition& partition,
                Builder& b);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_JOINING_H_
