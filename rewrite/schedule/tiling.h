// Transposes through shared memory.

#ifndef GRAFT_REWRITE_SCHEDULE_TILING_H_
#define GRAFT_REWRITE_SCHEDULE_TILING_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Adds a kernel that does the work of `kernel`, which is in normal form and has
// no inner loop, a tile at a time: one inner loop copies the transposed inputs'
// tiles along their own rows, and a second does the rest along the last
// dimension. Returns null on an error.
Op* TileKernel(Op& kernel, const Tiling& tiling, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_TILING_H_
