// A while under vmap runs until no member's condition holds, and its body keeps
// the old values of each member that has finished.

#ifndef GRAFT_REWRITE_FUSION_FROZEN_LOOPS_H_
#define GRAFT_REWRITE_FUSION_FROZEN_LOOPS_H_

#include "graft/ir/op.h"

namespace graft {

namespace fusion {

// For a while on tensors. True if its condition is whether any element of some
// test holds, and a trip changes nothing but where an element of that test
// does.
bool FreezesFinishedElements(const Op& loop);

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_FROZEN_LOOPS_H_
