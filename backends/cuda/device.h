// The CUDA backend's device.

#ifndef GRAFT_BACKENDS_CUDA_DEVICE_H_
#define GRAFT_BACKENDS_CUDA_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "graft/backends/device.h"

namespace graft {

// Opens the GPU of the calling thread's current context, or else the first.
// Without a usable GPU, the error says what to install.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice();

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_DEVICE_H_
