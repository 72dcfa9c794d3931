// Schedules for kernels whose points have much to do: nests of loops, local
// arrays, or data that they write and read back.

#ifndef GRAFT_BACKENDS_CUDA_SCHEDULE_POINTS_H_
#define GRAFT_BACKENDS_CUDA_SCHEDULE_POINTS_H_

#include <optional>

#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// A group of threads for each point, with the conditions under which that beats
// a thread for each; nothing if it never does.
std::optional<Variant> GroupPerPoint(const KernelFacts& facts);

// The threads of a block, each with a point, whose indexed arrays fit shared
// memory; 0 if there are no such arrays, or not even a warp's fit.
int ThreadsWithSharedArrays(const KernelFacts& facts);

// `threads`, halved until the reductions in the body fit shared memory.
int ThreadsThatCanReduce(const LoopFacts& root, int threads);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_SCHEDULE_POINTS_H_
