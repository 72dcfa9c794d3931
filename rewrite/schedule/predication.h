// Lets iterations that take different paths run side by side.

#ifndef GRAFT_REWRITE_SCHEDULE_PREDICATION_H_
#define GRAFT_REWRITE_SCHEDULE_PREDICATION_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// For a kernel in normal form. Rewrites each while and case whose path depends
// on a dimension with lanes or copies. Afterwards an extra trip of such a while
// changes nothing, and each branch is an `if` that does no harm when it runs
// needlessly. So they may run whenever any of the iterations needs them.
//
// Adds the new kernel with the builder, and returns it, or null on an error.
Op* Predicate(Op& kernel, const Schedule& schedule, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_PREDICATION_H_
