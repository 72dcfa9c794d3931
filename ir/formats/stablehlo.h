// StableHLO text, as JAX prints it.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_H_
#define GRAFT_IR_FORMATS_STABLEHLO_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/checks.h"
#include "graft/ir/module.h"

namespace graft {

// Returns a verified module. `file` is for messages and locations.
absl::StatusOr<Module> ParseStableHlo(absl::string_view text,
                                      absl::string_view file = "");

// One function to run. If it has checks, outputs 2i and 2i + 1 are the value
// and the expected value of check i.
struct TestProgram {
  std::string name;
  // kUnimplemented means that Graft refuses it by design.
  absl::StatusOr<Module> module;
  std::vector<stablehlo::Check> checks = {};
};

// From each module, where `// -----` separates them: each public function
// without arguments, or else the entry point.
std::vector<TestProgram> ParseTestPrograms(absl::string_view text,
                                           absl::string_view file);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_STABLEHLO_H_
