// Triangular solves in cuBLAS.

#ifndef GRAFT_BACKENDS_CUDA_TRSM_H_
#define GRAFT_BACKENDS_CUDA_TRSM_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/device.h"

namespace graft {

// Belongs to one queue. The context must be current for all its calls.
class CudaTrsm {
 public:
  static absl::StatusOr<std::unique_ptr<CudaTrsm>> Create(
      const std::shared_ptr<const Gpu>& gpu);
  virtual ~CudaTrsm() = default;

  // A batched solve finds its matrices through this many device pointers.
  static int64_t PointerCount(const TrsmCall& call);
  // Writes them to `pointers`, which is device memory.
  virtual absl::Status EnqueuePointers(const TrsmCall& call, void** pointers,
                                       CUstream stream) = 0;
  // Allocates nothing, so the stream may be capturing.
  virtual absl::Status EnqueueSolve(const TrsmCall& call, void** pointers,
                                    CUstream stream) = 0;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_TRSM_H_
