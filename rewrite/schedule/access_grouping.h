// Gives a GPU thread fewer memory accesses, and fewer waits for them.

#ifndef GRAFT_REWRITE_SCHEDULE_ACCESS_GROUPING_H_
#define GRAFT_REWRITE_SCHEDULE_ACCESS_GROUPING_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Joins scalar accesses to one aligned word into a vector access, and then
// moves loads up into batches. `kernel` has been split.
absl::Status GroupAccesses(Op& kernel, const Grouping& grouping);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_ACCESS_GROUPING_H_
