// .safetensors files: a JSON header, then the tensors' little-endian bytes.

#ifndef GRAFT_IR_FORMATS_SAFETENSORS_H_
#define GRAFT_IR_FORMATS_SAFETENSORS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft {

// The tensors in the header's order. Every size is checked against the file's
// before any tensor is allocated.
absl::StatusOr<std::vector<NamedTensor>> ReadSafetensors(
    const std::string& path);
// Replaces the file atomically. The format has no type for c128.
absl::Status WriteSafetensors(const std::string& path,
                              absl::Span<const NamedTensor> members);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_SAFETENSORS_H_
