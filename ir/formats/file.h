// Reading and writing the user's files. Errors start with the path.

#ifndef GRAFT_IR_FORMATS_FILE_H_
#define GRAFT_IR_FORMATS_FILE_H_

#include <cstdio>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace graft {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

absl::StatusOr<OpenFile> OpenForReading(const std::string& path);

// Sees the first 64 KiB of a file that has so many, and may refuse it before
// the rest, which can be endless, is read.
using StartCheck = absl::Status (*)(absl::string_view start);
// All that is left in `stream`. `name` is for messages.
absl::StatusOr<std::string> ReadStream(std::FILE* stream,
                                       absl::string_view name,
                                       StartCheck check = nullptr);
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     StartCheck check = nullptr);

absl::Status WriteBytes(std::FILE* stream, absl::string_view bytes);
// A reader sees the old file or the whole new one, whatever goes wrong. Only a
// device or a pipe is written in place.
absl::Status WriteFile(const std::string& path,
                       absl::FunctionRef<absl::Status(std::FILE*)> write);
absl::Status WriteFile(const std::string& path, absl::string_view bytes);

// "cannot `action`", with the cause that errno holds.
absl::Status FileError(absl::string_view action);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_FILE_H_
