// Builds a module from a syntax tree.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_
#define GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/module.h"

namespace graft::stablehlo {

// The module holds the entry point and the functions that it reaches.
absl::StatusOr<Module> Import(const FileNode& tree, absl::string_view file);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_IMPORTER_H_
