// Estimates, for choosing between two forms of one kernel.

#ifndef GRAFT_REWRITE_MERGING_COST_H_
#define GRAFT_REWRITE_MERGING_COST_H_

#include "graft/ir/op.h"
#include "graft/rewrite/pass.h"

namespace graft {

namespace merging {

// In plain scalar ops.
int CostOf(const Op& op);

// Likewise for a block, where lanes or threads share the inner loops.
double SharedCost(const Block& block, const Target& target);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_COST_H_
