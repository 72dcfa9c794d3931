#include "tools/command/emit.h"

#include <unistd.h>

#include <optional>
#include <utility>

#include "graft/ir/status.h"
#include "tools/command/io.h"
#include "tools/command/progress.h"

namespace graft::command {

absl::Status EmitCode(const EmitArguments& arguments) {
  if (arguments.options.form == CodeForm::kCubin &&
      IsStandardOutput(arguments.output) && isatty(STDOUT_FILENO)) {
    return Invalid("a cubin is binary; write it to a file with -o");
  }
  GRAFT_ASSIGN_OR_RETURN(Module module, LoadProgram(arguments.file));
  std::optional<Progress> progress("compiling " + arguments.file);
  GRAFT_ASSIGN_OR_RETURN(const std::string code,
                         Emit(std::move(module), arguments.options));
  progress.reset();
  return Print(code, arguments.output);
}

}  // namespace graft::command
