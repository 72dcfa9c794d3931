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

// One step of a pipeline.
struct Task {
  int64_t number;
  // Returns once an earlier task, and all that come before it, have ended.
  absl::FunctionRef<void(int64_t number)> await;
};

inline constexpr int kMaxPipelineThreads = 64;

// Starts the tasks in order, from 0, each on the next thread that is free.
void RunPipeline(int64_t tasks, int threads, int team,
                 absl::FunctionRef<void(const Task&)> run);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_THREADS_H_
