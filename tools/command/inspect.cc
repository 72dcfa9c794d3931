// `graft opt` and `graft emit`.

#include <unistd.h>

#include <cstdio>
#include <optional>
#include <utility>

#include "graft/ir/formats/dot.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"
#include "graft/rewrite/target.h"
#include "tools/command/commands.h"
#include "tools/command/io.h"
#include "tools/command/progress.h"

namespace graft::command {
namespace {

absl::StatusOr<std::string> Format(const Module& module, GraphForm form) {
  if (form == GraphForm::kJson) return PrintJson(module);
  return form == GraphForm::kDot ? PrintDot(module) : PrintText(module);
}

absl::Status PrintAfter(const Pass& pass, const Module& module) {
  return WriteBytes(stderr, absl::StrCat("// ---- After ", pass.name, "\n",
                                         PrintText(module), "\n"));
}

}  // namespace

absl::Status Opt(const OptArguments& arguments) {
  GRAFT_ASSIGN_OR_RETURN(Module module, LoadProgram(arguments.file));
  GRAFT_ASSIGN_OR_RETURN(const Target target, TargetOf(arguments.target));
  GRAFT_RETURN_IF_ERROR(
      RunPasses(arguments.passes, target, module,
                arguments.print_after_all ? PrintAfter : PassObserver()));
  GRAFT_ASSIGN_OR_RETURN(const std::string text,
                         Format(module, arguments.form));
  return Print(text, arguments.output);
}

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
