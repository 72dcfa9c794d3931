// NumPy's .npy files, versions 1 to 3.

#ifndef GRAFT_IR_FORMATS_NPY_H_
#define GRAFT_IR_FORMATS_NPY_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/tensor.h"

namespace graft {

// Takes either byte order and either memory order. Two raw bytes ("V2"), which
// is how NumPy saves ml_dtypes.bfloat16, are a bf16.
absl::StatusOr<Tensor> ReadNpy(const std::string& path);
// Replaces the file atomically.
absl::Status WriteNpy(const std::string& path, const Tensor& tensor);

// The type in Python, as in "np.float32"; empty if it has none.
absl::string_view NumPyNameOf(ElementType element);

// ---- For containers of .npy data.

// Fills `to`, and returns fewer than `size` bytes only at the end.
using ByteSource =
    absl::FunctionRef<absl::StatusOr<int64_t>(void* to, int64_t size)>;
absl::StatusOr<Tensor> DecodeNpy(ByteSource source);
// What comes before the tensor's own bytes.
absl::StatusOr<std::string> EncodeNpyHeader(const Tensor& tensor);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_NPY_H_
