// The time of each kernel, for `graft bench --profile` and `graft explain`.

#ifndef GRAFT_TOOLS_COMMAND_PROFILE_H_
#define GRAFT_TOOLS_COMMAND_PROFILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graft/backends/executable.h"
#include "tools/explain/recording.h"

namespace graft::command {

// Compiles with the recording's passes, and times whole calls and their steps:
// `repeat` calls each way or, if that is 0, as many as fit the time.
absl::Status RecordCalls(Module module, const std::vector<Tensor>& inputs,
                         CompileOptions options, int64_t repeat,
                         explain::Recording& recording);

// The launches that ran, slowest first: a table, or a JSON list.
std::string FormatProfile(const explain::Recording& recording, bool json);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_PROFILE_H_
