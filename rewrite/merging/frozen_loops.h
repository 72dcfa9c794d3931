// A while under vmap runs until no member's condition holds, and its body keeps
// the old values of each member that has finished.

#ifndef GRAFT_REWRITE_MERGING_FROZEN_LOOPS_H_
#define GRAFT_REWRITE_MERGING_FROZEN_LOOPS_H_

#include "graft/ir/op.h"

namespace graft {

namespace merging {

// True if a trip of each while in the kernel changes nothing once the condition
// fails, so that a member may as well stop then. Drops the selects that see to
// that.
bool ThawLoops(Op& kernel);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_FROZEN_LOOPS_H_
