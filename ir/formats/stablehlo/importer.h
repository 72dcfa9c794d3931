// Builds a module from a syntax tree.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_
#define GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/checks.h"
#include "graft/ir/formats/stablehlo/survey.h"
#include "graft/ir/module.h"

namespace graft::stablehlo {

bool CanImport(const OpNode& op);

// The module has one function, with calls inlined and tuples flattened. If
// `checks` is given it receives the program's checks, and if there are any, the
// outputs are the two sides of each instead of the function's results.
absl::StatusOr<Module> Import(const Program& program, const OpNode& entry,
                              std::vector<Check>* checks = nullptr);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_
