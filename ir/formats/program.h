// A program in any of the forms that Graft reads.

#ifndef GRAFT_IR_FORMATS_PROGRAM_H_
#define GRAFT_IR_FORMATS_PROGRAM_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft {

// Tells a JSON graph, StableHLO and Graft's text apart by their content, and
// returns a verified module. `file` is for messages and locations.
absl::StatusOr<Module> ParseProgram(absl::string_view text,
                                    absl::string_view file = "");
// Judges by how the text starts.
bool IsStableHlo(absl::string_view text);
// ParseProgram, on the contents of a file.
absl::StatusOr<Module> ReadProgram(const std::string& path);

// A compiled file holds native code, so only LoadCompiled reads one.
inline constexpr absl::string_view kCompiledFileStart = "\x89GRAFT\r\n";
bool IsCompiledFile(absl::string_view bytes);

// Refuses what can be the start of neither a program nor a compiled file.
absl::Status CheckProgramStart(absl::string_view start);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_PROGRAM_H_
