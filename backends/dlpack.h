// Calls with DLPack tensors, as PyTorch, JAX, NumPy and CuPy export them.

#ifndef GRAFT_BACKENDS_DLPACK_H_
#define GRAFT_BACKENDS_DLPACK_H_

#include <dlpack/dlpack.h>

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/executable.h"

namespace graft {

// Calls a tensor's own deleter.
struct DLPackDeleter {
  void operator()(DLManagedTensor* tensor) const {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

// An owned tensor. release() it to hand it to another library.
using DLPackTensor = std::unique_ptr<DLManagedTensor, DLPackDeleter>;

// Borrows the tensor's data and shape. It must be dense and row-major, and lie
// on the host or on `device`.
absl::StatusOr<TensorView> FromDLPack(const DLTensor& tensor,
                                      const DeviceInfo& device);
// Shares the memory of a tensor that lies on the host or on `device`.
absl::StatusOr<DLPackTensor> ToDLPack(DeviceTensor tensor,
                                      const DeviceInfo& device);

// As Executable::Run, which writes into the memory of `outputs`.
absl::Status RunDLPack(const Executable& executable,
                       absl::Span<const DLTensor> inputs,
                       absl::Span<const DLTensor> outputs,
                       const RunOptions& options = {});
// Allocates the outputs on the executable's device, and waits for them.
absl::StatusOr<std::vector<DLPackTensor>> RunDLPack(
    const Executable& executable, absl::Span<const DLTensor> inputs);

}  // namespace graft

#endif  // GRAFT_BACKENDS_DLPACK_H_
