// Files as the command line names them, where "-" is a standard stream.

#ifndef GRAFT_TOOLS_COMMAND_IO_H_
#define GRAFT_TOOLS_COMMAND_IO_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/compiled_file.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/module.h"

namespace graft::command {

// Fails for standard input if that has been read before.
absl::StatusOr<std::string> ReadWhole(const std::string& file,
                                      StartCheck check = CheckProgramStart);
// As LoadWithCode, of a file that has been read.
absl::StatusOr<CompiledFile> ParseWithCode(absl::string_view bytes,
                                           const std::string& file);
// A compiled file, or any other program as one that has no code, whose text
// then goes to `source`.
absl::StatusOr<CompiledFile> LoadWithCode(const std::string& file,
                                          std::string* source = nullptr);
// Of a compiled file, only its graph.
absl::StatusOr<Module> LoadProgram(const std::string& file);
// No one expects a .json or .mlir file to run code of its own.
absl::Status CheckNameOfCompiledFile(absl::string_view path);

// True for "-", and for "", which is no -o at all.
bool IsStandardOutput(absl::string_view path);
absl::Status Print(absl::string_view text, const std::string& path = "");

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_IO_H_
