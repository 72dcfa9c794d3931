// Products, triangular solves and batches of LU factorisations in cuBLAS.

#ifndef GRAFT_BACKENDS_CUDA_CUBLAS_H_
#define GRAFT_BACKENDS_CUDA_CUBLAS_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/device.h"

namespace graft {

// The libraries document no limit, but a grid's y and z axes have this one.
inline constexpr int64_t kMaxBatchInOneCall = 65'535;

// A handle and its workspace. See CudaLibraries.
class Cublas {
 public:
  static absl::StatusOr<std::unique_ptr<Cublas>> Create(
      const std::shared_ptr<const Gpu>& gpu);
  virtual ~Cublas() = default;

  // A solve with no `pointers` goes matrix by matrix; an LU needs them.
  // Allocates nothing.
  virtual absl::Status Enqueue(const Step& step, void** pointers,
                               CUstream stream) = 0;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_CUBLAS_H_
