// Files as the command line names them, where "-" is a standard stream.

#ifndef GRAFT_TOOLS_COMMAND_IO_H_
#define GRAFT_TOOLS_COMMAND_IO_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft::command {

absl::StatusOr<Module> LoadProgram(const std::string& file);

// True for "-", and for "", which is no -o at all.
bool IsStandardOutput(absl::string_view path);
absl::Status Print(absl::string_view text, const std::string& path = "");

// Whether a data file holds one array, not an archive.
bool IsNpyPath(absl::string_view path);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_IO_H_
