#include "tools/command/opt.h"

#include <cstdio>

#include "graft/backends/emit.h"
#include "graft/ir/formats/dot.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"
#include "graft/rewrite/target.h"
#include "tools/command/io.h"
#include "tools/command/overwrites.h"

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
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes, ReadWhole(arguments.file));
  GRAFT_ASSIGN_OR_RETURN(CompiledFile program,
                         ParseWithCode(bytes, arguments.file));
  // In place, a picture would lose the program, and any form would lose a
  // compiled file's code or StableHLO's checks and other functions.
  if (arguments.form == GraphForm::kDot || IsCompiledFile(bytes) ||
      IsStableHlo(bytes)) {
    GRAFT_RETURN_IF_ERROR(CheckOverwrites({arguments.file, arguments.output}));
  }
  Module& module = program.graph;
  GRAFT_ASSIGN_OR_RETURN(const Target target, TargetOf(arguments.target));
  GRAFT_RETURN_IF_ERROR(
      RunPasses(arguments.passes, target, module,
                arguments.print_after_all ? PrintAfter : PassObserver()));
  GRAFT_ASSIGN_OR_RETURN(const std::string text,
                         Format(module, arguments.form));
  return Print(text, arguments.output);
}

}  // namespace graft::command
