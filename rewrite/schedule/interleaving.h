// Turns strided vector accesses into contiguous ones and shuffles.

#ifndef GRAFT_REWRITE_SCHEDULE_INTERLEAVING_H_
#define GRAFT_REWRITE_SCHEDULE_INTERLEAVING_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft {

// Accesses with one stride and neighbouring offsets are the columns of a small
// matrix, which is read or written by rows and transposed in registers. That
// serves transposes, narrow last axes, complex numbers and small matrices.
absl::Status CoalesceStridedAccesses(Op& kernel);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_INTERLEAVING_H_
