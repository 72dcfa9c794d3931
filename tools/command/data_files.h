// Files of tensors as the command line names them. The ending tells the format,
// or for a pipe or "-", which is standard input, the content does.

#ifndef GRAFT_TOOLS_COMMAND_DATA_FILES_H_
#define GRAFT_TOOLS_COMMAND_DATA_FILES_H_

#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"

namespace graft::command {

// An .npy file's one array, or the members of an .npz or .safetensors file.
using Data = std::variant<Tensor, std::vector<NamedTensor>>;

// With any other ending, a file is taken for .npy if `expects_array`, and
// otherwise for .npz.
absl::StatusOr<Data> ReadData(const std::string& path, bool expects_array);

// Refuses, before any work is done, what WriteData could not write.
absl::Status CheckDataPath(const std::string& path,
                           absl::Span<const Port> outputs);
absl::Status WriteData(const std::string& path, absl::Span<const Port> outputs,
                       absl::Span<const Tensor> results);

// Likewise, where only an archive will do.
absl::Status CheckArchivePath(const std::string& path);
absl::Status WriteArchive(const std::string& path,
                          absl::Span<const NamedTensor> members);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_DATA_FILES_H_
