// Parallelism for kernels with few, long rows.

#ifndef GRAFT_REWRITE_SCHEDULE_CUTTING_H_
#define GRAFT_REWRITE_SCHEDULE_CUTTING_H_

#include <vector>

#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Adds kernels that together do the work of `kernel`, which is in normal form
// and can be cut. A reduction becomes one kernel for its chunks and one that
// combines them, in an order that depends on the sizes alone.
std::vector<Op*> CutKernel(Op& kernel, const Cut& cut, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_CUTTING_H_
