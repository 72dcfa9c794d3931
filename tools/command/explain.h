// `graft explain`.

#ifndef GRAFT_TOOLS_COMMAND_EXPLAIN_H_
#define GRAFT_TOOLS_COMMAND_EXPLAIN_H_

#include <string>

#include "absl/status/status.h"
#include "graft/backends/executable.h"
#include "tools/command/inputs.h"

namespace graft::command {

inline constexpr char kExplainExamples[] = R"(Examples:
  graft explain model.mlir -o model.html
  graft explain model.mlir --input inputs.npz -o model.html
  graft explain graph.json --target cuda -o graph.html

With --input, --random-inputs or --dim it also runs the program, and times each
kernel. Otherwise it needs no compiler and no GPU.)";

struct ExplainArguments {
  std::string file;
  std::string output;
  InputArguments inputs;
  CompileOptions compile = {.backend = Backend::kCpu};
};

absl::Status Explain(const ExplainArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_EXPLAIN_H_
