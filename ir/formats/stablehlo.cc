#include "graft/ir/formats/stablehlo.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/formats/stablehlo/importer.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// The other forms that JAX can save a program in.
absl::Status RefuseOtherForms(absl::string_view text) {
  if (absl::StartsWith(text, "ML\xEFR")) {
    return Invalid(
        "this is MLIR bytecode, and Graft reads StableHLO text; save "
        "exported.mlir_module() instead of mlir_module_serialized");
  }
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "HloModule")) {
    return Invalid(
        "this is HLO text, and Graft reads StableHLO text; save "
        "jax.jit(f).lower(*args).as_text(), with no compile() and no dialect");
  }
  return absl::OkStatus();
}

std::vector<const stablehlo::OpNode*> TestsIn(
    const stablehlo::Program& program) {
  std::vector<const stablehlo::OpNode*> tests;
  for (const stablehlo::OpNode* function : program.functions) {
    if (function->regions[0].arguments.empty() &&
        function->attributes.TextOf("sym_visibility") != "private") {
      tests.push_back(function);
    }
  }
  if (tests.empty()) tests.push_back(&program.Entry());
  return tests;
}

absl::Status AddTestPrograms(absl::string_view text, absl::string_view file,
                             int first_line,
                             std::vector<TestProgram>& tests) try {
  GRAFT_ASSIGN_OR_RETURN(const stablehlo::FileNode tree,
                         stablehlo::ParseSyntax(text, file, first_line));
  if (tree.ops.empty()) return absl::OkStatus();
  GRAFT_ASSIGN_OR_RETURN(const auto program,
                         stablehlo::Program::Of(tree, file));
  for (const stablehlo::OpNode* function : TestsIn(program)) {
    std::vector<stablehlo::Check> checks;
    absl::StatusOr<Module> module = Import(program, *function, &checks);
    tests.push_back({std::string(function->attributes.TextOf("sym_name")),
                     std::move(module), std::move(checks)});
  }
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return OutOfMemory(file);
}

}  // namespace

absl::StatusOr<Module> ParseStableHlo(absl::string_view text,
                                      absl::string_view file) try {
  const DefaultFloatMode float_mode;
  GRAFT_RETURN_IF_ERROR(WithContext(RefuseOtherForms(text), file));
  GRAFT_ASSIGN_OR_RETURN(const stablehlo::FileNode tree,
                         stablehlo::ParseSyntax(text, file));
  GRAFT_ASSIGN_OR_RETURN(const auto program,
                         stablehlo::Program::Of(tree, file));
  return stablehlo::Import(program, program.Entry());
} catch (const std::bad_alloc&) {
  return OutOfMemory(file);
}

std::vector<TestProgram> ParseTestPrograms(absl::string_view text,
                                           absl::string_view file) {
  const DefaultFloatMode float_mode;
  if (absl::Status other = RefuseOtherForms(text); !other.ok()) {
    std::vector<TestProgram> refused;
    refused.push_back({"", WithContext(other, file)});
    return refused;
  }
  std::vector<TestProgram> tests;
  int line = 1;
  for (absl::string_view part : absl::StrSplit(text, "\n// -----")) {
    if (line > 1) part = part.substr(std::min(part.find('\n'), part.size()));
    const absl::Status status = AddTestPrograms(part, file, line, tests);
    if (!status.ok()) tests.push_back({"", status});
    line += 1 + static_cast<int>(std::count(part.begin(), part.end(), '\n'));
  }
  return tests;
}

}  // namespace graft
