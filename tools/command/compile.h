// `graft compile`.

#ifndef GRAFT_TOOLS_COMMAND_COMPILE_H_
#define GRAFT_TOOLS_COMMAND_COMPILE_H_

#include <string>

#include "absl/status/status.h"
#include "graft/backends/compiled_file.h"

namespace graft::command {

inline constexpr char kCompileExamples[] = R"(Examples:
  graft compile model.mlir -o model.graft && graft run model.graft --input inputs.npz
  graft compile model.mlir --arch x86-64-v3,x86-64-v4,sm_90,compute_80 -o model.graft

The file holds native code, so load only files that you trust.)";

struct CompileArguments {
  std::string file;
  std::string output;
  SaveOptions options;
};

absl::Status CompileFile(const CompileArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_COMPILE_H_
