// Counts what a block's memory accesses would cost on hardware.

#ifndef GRAFT_TESTS_EMULATOR_TRAFFIC_H_
#define GRAFT_TESTS_EMULATOR_TRAFFIC_H_

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/emulator/emulator.h"

namespace graft::emulator {

inline constexpr int kWarpSize = 32;

// The threads of a warp are taken to run an instruction together: the first
// time that each comes to it, then the second, and so on.
class Traffic {
 public:
  void Record(int thread, uint64_t instruction, bool shared, uint64_t address,
              int bytes);
  // Adds the cost of all that was recorded to `run`, and forgets it.
  void EndBlock(KernelRun& run);

 private:
  struct LaneAccess {
    int lane;
    uint64_t address;
  };
  struct WarpAccess {
    int64_t BankConflicts() const;
    // The different aligned pieces of this size that the lanes touch.
    int64_t Pieces(int size) const;

    bool shared = false;
    int bytes = 0;
    std::vector<LaneAccess> lanes;
  };

  // By thread and instruction.
  absl::flat_hash_map<std::pair<int, uint64_t>, int> visits_;
  // By warp, instruction and visit.
  absl::flat_hash_map<std::tuple<int, uint64_t, int>, WarpAccess> accesses_;
};

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_TRAFFIC_H_
