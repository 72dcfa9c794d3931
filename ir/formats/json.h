// JSON graphs.

#ifndef GRAFT_IR_FORMATS_JSON_H_
#define GRAFT_IR_FORMATS_JSON_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft {

// Returns a verified module. `file` is for messages and locations.
absl::StatusOr<Module> ParseJson(absl::string_view text,
                                 absl::string_view file = "");
// Likewise for a graph inside another file, where its lines would mean nothing.
absl::StatusOr<Module> ParseEmbeddedJson(absl::string_view text,
                                         absl::string_view file);
// A graph that ParseJson reads back, of a module at any stage.
absl::StatusOr<std::string> PrintJson(const Module& module);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_JSON_H_
