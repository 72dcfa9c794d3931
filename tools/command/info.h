// `graft info`.

#ifndef GRAFT_TOOLS_COMMAND_INFO_H_
#define GRAFT_TOOLS_COMMAND_INFO_H_

#include <string>

#include "absl/status/status.h"

namespace graft::command {

inline constexpr char kInfoExamples[] = R"(Examples:
  graft info
  graft info model.mlir)";

// Prints what works on this machine, and why the rest does not.
absl::Status DescribeMachine();
// Prints a program's inputs, outputs and requirements, and a compiled file's
// archs.
absl::Status DescribeProgram(const std::string& file);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_INFO_H_
