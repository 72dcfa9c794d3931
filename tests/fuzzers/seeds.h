// The inputs that fuzzing starts from, most of them made of the project's
// files.

#ifndef GRAFT_TESTS_FUZZERS_SEEDS_H_
#define GRAFT_TESTS_FUZZERS_SEEDS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "graft/backends/plan_codec.h"
#include "graft/ir/tensor.h"

namespace graft::fuzzers {

std::vector<std::string> JsonSeeds();
std::vector<std::string> TextSeeds();
std::vector<std::string> StableHloSeeds();
std::vector<std::string> NpySeeds();
std::vector<std::string> SafetensorsSeeds();
std::vector<std::string> CompiledSeeds();
// The inputs that once showed a fault in the reader of that name.
std::vector<std::string> FoundInputs(absl::string_view reader);

// Of the graph that the plan among CompiledSeeds belongs to.
const Fingerprint& SeedFingerprint();
// The bytes of an .npy file.
std::string NpyOf(const Tensor& tensor);

}  // namespace graft::fuzzers

#endif  // GRAFT_TESTS_FUZZERS_SEEDS_H_
