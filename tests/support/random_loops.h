// Seeded nests of loops and branches, for differential tests of merging.

#ifndef GRAFT_TESTS_SUPPORT_RANDOM_LOOPS_H_
#define GRAFT_TESTS_SUPPORT_RANDOM_LOOPS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tests/support/random_programs.h"

namespace graft {

// They work on short rows of integers, perhaps a batch of them. Most keep the
// members apart, and some only seem to.
absl::StatusOr<RandomProgram> MakeRandomLoops(uint64_t seed);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_RANDOM_LOOPS_H_
