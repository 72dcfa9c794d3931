// When a kernel can compute its indices in 32 bits.

#ifndef GRAFT_REWRITE_SCHEDULE_INDEX_WIDTH_H_
#define GRAFT_REWRITE_SCHEDULE_INDEX_WIDTH_H_

#include <vector>

#include "graft/ir/op.h"

namespace graft {

// For a kernel in normal form. If all of these sizes are at least 0, 32 bits
// hold each index, and each step of computing it.
std::vector<Index> NarrowConditions(const Op& kernel);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_INDEX_WIDTH_H_
