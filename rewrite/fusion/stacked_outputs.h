// A scan's output starts as zeros, which its trips overwrite row by row.

#ifndef GRAFT_REWRITE_FUSION_STACKED_OUTPUTS_H_
#define GRAFT_REWRITE_FUSION_STACKED_OUTPUTS_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft::fusion {

// Starts each such value of a `repeat` on tensors as fresh memory, and fills
// only the rows that no trip writes.
absl::Status SkipOverwrittenFills(Op& repeat);

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_STACKED_OUTPUTS_H_
