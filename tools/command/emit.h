// `graft emit`.

#ifndef GRAFT_TOOLS_COMMAND_EMIT_H_
#define GRAFT_TOOLS_COMMAND_EMIT_H_

#include <string>

#include "absl/status/status.h"
#include "graft/backends/emit.h"

namespace graft::command {

inline constexpr char kEmitExamples[] = R"(Examples:
  graft emit graph.json --target cpu
  graft emit graph.json --target cuda --arch sm_80 --to cubin -o graph.cubin)";

struct EmitArguments {
  std::string file;
  std::string output;
  EmitOptions options;
};

absl::Status EmitCode(const EmitArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_EMIT_H_
