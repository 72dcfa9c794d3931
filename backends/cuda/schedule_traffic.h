// How a kernel's loops use global memory, which decides their GPU schedules.

#ifndef GRAFT_BACKENDS_CUDA_SCHEDULE_TRAFFIC_H_
#define GRAFT_BACKENDS_CUDA_SCHEDULE_TRAFFIC_H_

#include <vector>

#include "absl/types/span.h"
#include "graft/rewrite/schedule/kernel_facts.h"

namespace graft {

inline constexpr int kWarpThreads = 32;
// Below this many threads, multiprocessors idle.
inline constexpr int64_t kManyThreads = 1 << 16;
// The most that one instruction of a thread moves.
inline constexpr int kWordBytes = 16;

// Vectors for some loops, and what has to hold of the sizes to use them.
struct Vectors {
  int lanes = 1;
  std::vector<Index> conditions = {};
  Substitution assumptions = {};
};

// The widest vectors, along each loop's last dimension, that keep all accesses
// contiguous and aligned, perhaps only if one size is a multiple of the lanes.
Vectors FindVectors(absl::Span<const LoopFacts* const> loops);

// Whether any iterations of the flattened loop can share a body.
bool CanUnroll(const LoopFacts& loop);

bool UsesSharedMemory(const LoopFacts& loop);

// The widest element that is accessed at a position that moves with the loop.
int ElementBytes(const LoopFacts& loop);

// What one iteration of the body loads that no other iteration does. Those are
// the bytes that keep the memory bus busy. Stores count if there are none.
int FreshBytes(const LoopFacts& loop);

// The sectors that a warp touches, in units of one coalesced access, if its
// threads are neighbours along `dim`.
int Scatter(absl::Span<const AccessFacts> accesses, const DimFacts& dim);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_SCHEDULE_TRAFFIC_H_
