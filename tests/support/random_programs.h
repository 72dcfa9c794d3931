// Seeded programs for differential tests of fusion and scheduling.

#ifndef GRAFT_TESTS_SUPPORT_RANDOM_PROGRAMS_H_
#define GRAFT_TESTS_SUPPORT_RANDOM_PROGRAMS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/module.h"

namespace graft {

struct RandomProgram {
  Module module;
  // Several calls, of different sizes where the program's are symbolic.
  std::vector<std::vector<Tensor>> calls;
};

// Its reductions are on integers, so every order gives the same bits. Its sizes
// lie around the widths of vectors and warps, and its tensors hold at most
// about `max_elements`.
absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t seed,
                                                int64_t max_elements);

// GRAFT_FUZZ_SEEDS, as "first:count", or else the first `count` seeds.
std::vector<uint64_t> FuzzSeeds(int count);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_RANDOM_PROGRAMS_H_
