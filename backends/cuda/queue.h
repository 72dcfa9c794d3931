// Puts the work of calls on CUDA streams.

#ifndef GRAFT_BACKENDS_CUDA_QUEUE_H_
#define GRAFT_BACKENDS_CUDA_QUEUE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/cuda/kernels.h"
#include "graft/backends/device.h"

namespace graft {

absl::StatusOr<std::unique_ptr<Queue>> NewCudaQueue(
    std::shared_ptr<const Gpu> gpu, std::shared_ptr<const CudaKernels> kernels);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_QUEUE_H_
