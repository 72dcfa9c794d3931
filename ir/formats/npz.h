// NumPy's .npz files: zip archives of .npy files.

#ifndef GRAFT_IR_FORMATS_NPZ_H_
#define GRAFT_IR_FORMATS_NPZ_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft {

// The members in the archive's order, named without ".npy".
absl::StatusOr<std::vector<NamedTensor>> ReadNpz(const std::string& path);
// Refuses a name that a zip archive can't hold, or that would lead out of the
// folder in which it is unpacked. WriteNpz checks this.
absl::Status CheckNpzName(absl::string_view name);
// Stores the members uncompressed, and replaces the file atomically.
absl::Status WriteNpz(const std::string& path,
                      absl::Span<const NamedTensor> members);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_NPZ_H_
