#include "tools/command/compile.h"

#include <unistd.h>

#include <optional>

#include "graft/ir/status.h"
#include "tools/command/io.h"
#include "tools/command/progress.h"

namespace graft::command {

absl::Status CompileFile(const CompileArguments& arguments) {
  GRAFT_RETURN_IF_ERROR(CheckNameOfCompiledFile(arguments.output));
  if (IsStandardOutput(arguments.output) && isatty(STDOUT_FILENO) != 0) {
    return Invalid("a compiled file is not text; name a file with -o");
  }
  GRAFT_ASSIGN_OR_RETURN(const Module module, LoadProgram(arguments.file));
  std::optional<Progress> progress("compiling " + arguments.file);
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         CompileToBytes(module, arguments.options));
  progress.reset();
  return Print(bytes, arguments.output);
}

}  // namespace graft::command
