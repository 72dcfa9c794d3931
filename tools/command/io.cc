#include "tools/command/io.h"

#include <cstdio>

#include "absl/strings/match.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/status.h"

namespace graft::command {

absl::StatusOr<Module> LoadProgram(const std::string& file) {
  if (file != "-") return ReadProgram(file);
  GRAFT_ASSIGN_OR_RETURN(const std::string text, ReadStream(stdin, "<stdin>"));
  return ParseProgram(text, "<stdin>");
}

bool IsStandardOutput(absl::string_view path) {
  return path.empty() || path == "-";
}

absl::Status Print(absl::string_view text, const std::string& path) {
  if (!IsStandardOutput(path)) return WriteFile(path, text);
  absl::Status status = WriteBytes(stdout, text);
  if (std::fflush(stdout) != 0) status.Update(FileError("write"));
  return WithContext(status, "<stdout>");
}

bool IsNpyPath(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".npy");
}

}  // namespace graft::command
