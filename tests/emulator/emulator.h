// What tests can ask of the CUDA emulator. docs/cuda.md describes it.

#ifndef GRAFT_TESTS_EMULATOR_EMULATOR_H_
#define GRAFT_TESTS_EMULATOR_EMULATOR_H_

#include <cstdint>
#include <string>
#include <vector>

namespace graft {

// One run of a kernel, launched by itself or in a graph. The counts are sums
// over its loads and stores, each made by the threads of one warp together.
struct KernelRun {
  std::string name;
  int64_t blocks = 0;
  int threads_per_block = 0;
  // The 32-byte sectors of global memory that were touched, and the fewest that
  // could hold the same bytes.
  int64_t sectors = 0;
  int64_t least_sectors = 0;
  // The sectors that each warp touched, counted once however often it did: the
  // traffic that is left if the first-level cache serves every repeat.
  int64_t distinct_sectors = 0;
  // The extra passes over shared memory.
  int64_t bank_conflicts = 0;
};

struct EmulatorCounts {
  int64_t driver_calls = 0;
  // These two leave out what was captured into a graph.
  int64_t launches = 0;
  int64_t blas_calls = 0;
  int64_t graph_replays = 0;
  std::vector<KernelRun> runs;
};

class Emulator {
 public:
  // Counting is slow. Work counts when it runs, so synchronise before stopping.
  virtual void StartCounting() = 0;
  virtual EmulatorCounts StopCounting() = 0;
  // Restarts the shuffling of threads, blocks and streams.
  virtual void SetSeed(uint64_t seed) = 0;
  // Describes the fault that ruined the context, if any, and mends the context.
  virtual std::string TakeFault() = 0;
  // Allocations, modules, streams, events and graphs that are not yet released.
  virtual int64_t LiveObjects() = 0;

 protected:
  ~Emulator() = default;
};

// The stand-in driver exports this. Tests call ActiveEmulator() instead, from
// tests/support/backends.h.
extern "C" Emulator* GraftEmulator();

}  // namespace graft

#endif  // GRAFT_TESTS_EMULATOR_EMULATOR_H_
