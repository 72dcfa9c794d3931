// Moves while, repeat and case from tensors onto buffers.
//
// Each carried value or result gets a buffer before the op: its home. A region
// reads the homes, computes new values in other buffers, and ends by swapping
// those with the homes. While the region is being fused these swaps are only
// pending: `swap home, next` says that all homes take their next at once.

#ifndef GRAFT_REWRITE_FUSION_BUFFERIZE_CONTROL_H_
#define GRAFT_REWRITE_FUSION_BUFFERIZE_CONTROL_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft::fusion {

// Replaces the op by one whose regions take only buffers from outside, so that
// each can be fused as a function's body is.
absl::Status BufferizeControl(Op& op);

// Turns the pending swaps of a fused region into the fewest real ones.
absl::Status SettleSwaps(Block& region);

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_BUFFERIZE_CONTROL_H_
