#include "tools/command/compile.h"

#include <unistd.h>

#include <filesystem>
#include <optional>

#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/status.h"
#include "tools/command/io.h"
#include "tools/command/progress.h"

namespace graft::command {
namespace {

// Graft's text is named .graft too, so this slip is an easy one.
bool WouldReplaceItsSource(const CompileArguments& arguments) {
  std::error_code ignored;
  return std::filesystem::equivalent(arguments.file, arguments.output,
                                     ignored) &&
         !IsCompiledFile(ReadFile(arguments.file).value_or(""));
}

}  // namespace

absl::Status CompileFile(const CompileArguments& arguments) {
  GRAFT_RETURN_IF_ERROR(CheckNameOfCompiledFile(arguments.output));
  if (IsStandardOutput(arguments.output) && isatty(STDOUT_FILENO) != 0) {
    return Invalid("a compiled file is not text; name a file with -o");
  }
  if (WouldReplaceItsSource(arguments)) {
    return Invalid(arguments.output,
                   ": this is the program's source; name another file with -o");
  }
  GRAFT_ASSIGN_OR_RETURN(const Module module, LoadProgram(arguments.file));
  std::optional<Progress> progress("compiling " + arguments.file);
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         CompileToBytes(module, arguments.options));
  progress.reset();
  return Print(bytes, arguments.output);
}

}  // namespace graft::command
