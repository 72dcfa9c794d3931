// Keeps the elements of a kernel's small local arrays in scalars.

#ifndef GRAFT_REWRITE_MERGING_PROMOTION_H_
#define GRAFT_REWRITE_MERGING_PROMOTION_H_

#include "graft/ir/builder.h"

namespace graft {

namespace merging {

// Adds a copy of the kernel, and returns it, or null on an error. Control ops
// carry the elements that they change. An index that depends on data picks its
// element with selects. Repeated loads of what the kernel never writes merge.
Op* PromoteArrays(Op& kernel, Builder& b);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_PROMOTION_H_
