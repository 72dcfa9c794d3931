#include "graft/backends/cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <limits>
#include <thread>

#include "graft/ir/float_mode.h"

namespace graft {
namespace {

// Several times what it costs to start and join a team that is awake.
constexpr int64_t kMinCyclesPerThread = 20'000;
// Long work is cut finer, so that a slow or busy core does not hold up the
// rest.
constexpr int64_t kMinCyclesPerExtraRange = 200'000;
constexpr int64_t kMaxRangesPerThread = 8;

// After fork(), OpenMP would wait forever for the threads of the parent's team.
// Anyone in the process may have started that team, so any thread counts.
std::atomic<bool> parent_had_threads = false;
std::atomic<bool> team_is_lost = false;
[[maybe_unused]] const int kWatchesForks = pthread_atfork(
    /*prepare=*/[] { parent_had_threads = __libc_single_threaded == 0; },
    /*parent=*/nullptr,
    /*child=*/[] { team_is_lost = team_is_lost || parent_had_threads; });

}  // namespace

int AvailableThreads() {
  int64_t threads = std::min(omp_get_max_threads(), omp_get_num_procs());
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period &&
      period > 0) {
    threads = std::min(threads, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(threads, 1));
}

int Work::UsefulThreads(int most) const {
  return static_cast<int>(std::clamp<int64_t>(
      std::min(items, cycles / kMinCyclesPerThread), 1, most));
}

void RunRanges(const Work& work, int threads, int team, RangeFunction run) {
  if (threads == 1 || team_is_lost) return run(0, work.items);
  const int64_t ranges = std::min(
      work.items, threads * std::clamp<int64_t>(
                                work.cycles / threads / kMinCyclesPerExtraRange,
                                1, kMaxRangesPerThread));
  auto start = [&](int64_t range) {
    return work.items / ranges * range + std::min(range, work.items % ranges);
  };
  std::atomic<int64_t> taken = 0;
#pragma omp parallel num_threads(team)
  {
    const DefaultFloatMode float_mode;
    // Inside the caller's own parallel region, the team may be smaller.
    const int workers = std::min(threads, omp_get_num_threads());
    // A thread's first range is fixed, so it finds its data in its own cache.
    int64_t range = omp_get_thread_num();
    if (range >= workers) range = ranges;
    for (; range < ranges; range = workers + taken++) {
      run(start(range), start(range + 1));
    }
  }
}

void RunPipeline(int64_t tasks, int threads, int team,
                 absl::FunctionRef<void(const Task&)> run) {
  constexpr int64_t kIdle = std::numeric_limits<int64_t>::max();
  // No task that a thread has taken, and not ended, comes before its mark.
  struct alignas(64) Mark {
    std::atomic<int64_t> task = kIdle;
  };
  std::array<Mark, kMaxPipelineThreads> marks;
  threads = std::min(threads, kMaxPipelineThreads);
  std::atomic<int64_t> next = 0;
  const auto await = [&](int64_t number) {
    for (int thread = 0; thread < threads; ++thread) {
      while (marks[thread].task <= number) std::this_thread::yield();
    }
  };
  RunRanges({threads}, threads, team, [&](int64_t thread, int64_t) {
    std::atomic<int64_t>& mark = marks[thread].task;
    // The old mark stands until the next task is taken.
    mark = next.load();
    for (int64_t task = next++; task < tasks; task = next++) {
      mark = task;
      run({task, await});
    }
    mark = kIdle;
  });
}

}  // namespace graft
