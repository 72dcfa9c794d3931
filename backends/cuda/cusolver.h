// Cholesky and LU factorisations in cuSOLVER.

#ifndef GRAFT_BACKENDS_CUDA_CUSOLVER_H_
#define GRAFT_BACKENDS_CUDA_CUSOLVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/device.h"

namespace graft {

// A handle and its workspace. See CudaLibraries.
class Cusolver {
 public:
  static absl::StatusOr<std::unique_ptr<Cusolver>> Create(
      const std::shared_ptr<const Gpu>& gpu);
  virtual ~Cusolver() = default;

  // With no `pointers` it goes matrix by matrix, as an LU must. It may
  // allocate, so the stream must not be capturing.
  virtual absl::Status Enqueue(const FactorCall& call, void** pointers,
                               CUstream stream) = 0;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_CUSOLVER_H_
