// Much of a long serial loop may not depend on what it carries: its random
// draws, or what it computes from its inputs. Lanes or threads can do that part
// for many trips at once.

#ifndef GRAFT_REWRITE_MERGING_LOOKAHEAD_H_
#define GRAFT_REWRITE_MERGING_LOOKAHEAD_H_

#include "graft/ir/builder.h"

namespace graft {

namespace merging {

// Adds a copy of the kernel, and returns it, or null on an error. Where it
// pays, an outermost serial loop goes by chunks: a parallel loop fills local
// arrays, and a serial one reads them.
Op* LookAhead(Op& kernel, Builder& b);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_LOOKAHEAD_H_
