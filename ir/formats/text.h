// Graft's own text form, which holds a module at any stage.

#ifndef GRAFT_IR_FORMATS_TEXT_H_
#define GRAFT_IR_FORMATS_TEXT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft {

// Text that ParseText reads back.
std::string PrintText(const Module& module);
// Returns a verified module. `file` is for messages and locations.
absl::StatusOr<Module> ParseText(absl::string_view text,
                                 absl::string_view file = "");

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_TEXT_H_
