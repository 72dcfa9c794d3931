// Applies a schedule's splits.

#ifndef GRAFT_REWRITE_SCHEDULE_SPLITTING_H_
#define GRAFT_REWRITE_SCHEDULE_SPLITTING_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Adds a `kernel` op that does the work of `kernel`, a loop in normal form, on
// blocks, threads and vectors. Returns null on an error.
Op* SplitLoops(const Op& kernel, const Schedule& schedule, const Index& work,
               Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_SPLITTING_H_
