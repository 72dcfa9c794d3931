#include "graft/ir/formats/stablehlo.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "graft/ir/formats/stablehlo/importer.h"
#include "graft/ir/formats/stablehlo/syntax.h"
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

}  // namespace

absl::StatusOr<Module> ParseStableHlo(absl::string_view text,
                                      absl::string_view file) {
  GRAFT_RETURN_IF_ERROR(WithContext(RefuseOtherForms(text), file));
  GRAFT_ASSIGN_OR_RETURN(const stablehlo::FileNode tree,
                         stablehlo::ParseSyntax(text, file));
  return stablehlo::Import(tree, file);
}

}  // namespace graft
