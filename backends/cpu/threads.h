// Shares work among OpenMP's threads.

#ifndef GRAFT_BACKENDS_CPU_THREADS_H_
#define GRAFT_BACKENDS_CPU_THREADS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace graft {

// How many threads the process's affinity, its container's quota and
// OMP_NUM_THREADS allow.
int AvailableThreads();

// Independent items that together take about `cycles` of one core.
struct Work {
  // How many threads, up to `most`, would repay the cost of waking them.
  int UsefulThreads(int most) const;

  int64_t items = 1;
  int64_t cycles = 0;
};

using RangeFunction = absl::FunctionRef<void(int64_t first, int64_t end)>;

// Calls `run` on ranges that cover the items, from `threads` of a team of
// `team`. OpenMP ends and starts threads whenever a team changes size, so the
// steps of one program should agree on it.
void RunRanges(const Work& work, int threads, int team, RangeFunction run);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_THREADS_H_
