// StableHLO text, as JAX prints it.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_H_
#define GRAFT_IR_FORMATS_STABLEHLO_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft {

// Returns a verified module. `file` is for messages and locations.
absl::StatusOr<Module> ParseStableHlo(absl::string_view text,
                                      absl::string_view file = "");

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_STABLEHLO_H_
