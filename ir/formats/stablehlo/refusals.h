// What Graft leaves out by design, and what a user can do about it.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_REFUSALS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_REFUSALS_H_

#include <optional>

#include "absl/strings/string_view.h"

namespace graft::stablehlo {

// `what` is an op's name, "@" and a custom call's target, or an element type.
// Empty if Graft merely doesn't know it.
std::optional<absl::string_view> ReasonForRefusing(absl::string_view what);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_REFUSALS_H_
