// A loop over a flattened tensor finds its rows and columns by division, which
// turns each access into a gather. Loops over the rows and columns need none.

#ifndef GRAFT_REWRITE_SCHEDULE_UNFLATTENING_H_
#define GRAFT_REWRITE_SCHEDULE_UNFLATTENING_H_

#include <vector>

#include "graft/ir/loop.h"

namespace graft {

// The extents, outermost first and `trips` in all, that the body divides one of
// the loop's dimensions into.
std::vector<Index> UnflattenedExtents(const LoopView& loop, const LoopDim& dim,
                                      const Index& trips);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_UNFLATTENING_H_
