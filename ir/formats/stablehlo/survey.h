// A first look at a file: what its entry point needs, and what Graft lacks.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/syntax.h"

namespace graft::stablehlo {

// The entry point (@main, or else the first function) and the functions that it
// reaches, each after those that it calls, so the entry point is last. If they
// use ops or types that Graft lacks, one kUnimplemented error lists them all.
absl::StatusOr<std::vector<const OpNode*>> SurveyFunctions(
    const FileNode& tree, absl::string_view file);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_
