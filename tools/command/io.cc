#include "tools/command/io.h"

#include <cstdio>

#include "absl/strings/match.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/status.h"

namespace graft::command {

absl::StatusOr<std::string> ReadWhole(const std::string& file,
                                      StartCheck check) {
  if (file != "-") return ReadFile(file, check);
  if (std::feof(stdin)) {
    return Invalid("standard input can stand for only one file");
  }
  return ReadStream(stdin, "<stdin>", check);
}

absl::StatusOr<CompiledFile> ParseWithCode(absl::string_view bytes,
                                           const std::string& file) {
  const std::string name = file == "-" ? "<stdin>" : file;
  if (!IsCompiledFile(bytes)) {
    GRAFT_ASSIGN_OR_RETURN(Module module, ParseProgram(bytes, name));
    return CompiledFile{std::move(module)};
  }
  GRAFT_RETURN_IF_ERROR(CheckNameOfCompiledFile(file));
  return CompiledFile::Parse(bytes, name);
}

absl::StatusOr<CompiledFile> LoadWithCode(const std::string& file,
                                          std::string* source) {
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes, ReadWhole(file));
  if (source != nullptr && !IsCompiledFile(bytes)) *source = bytes;
  return ParseWithCode(bytes, file);
}

absl::StatusOr<Module> LoadProgram(const std::string& file) {
  GRAFT_ASSIGN_OR_RETURN(CompiledFile loaded, LoadWithCode(file));
  return std::move(loaded.graph);
}

absl::Status CheckNameOfCompiledFile(absl::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".json") ||
      absl::EndsWithIgnoreCase(path, ".mlir")) {
    return Invalid(path,
                   ": a compiled file holds native code, and may not be named "
                   "like a graph; end its name with .graft");
  }
  return absl::OkStatus();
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

}  // namespace graft::command
