// Ways to compile a program that no backend would choose, but that are legal.

#ifndef GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PIPELINE_H_
#define GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PIPELINE_H_

#include <cstdint>

#include "graft/rewrite/pass.h"

namespace graft::fuzz {

// The default passes. For one seed in three they also cut fusion at random
// values, and for one in four they take random schedules.
Pipeline RandomPipeline(uint64_t seed);

}  // namespace graft::fuzz

#endif  // GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PIPELINE_H_
