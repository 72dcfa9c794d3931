// The steps that cuBLAS and cuSOLVER run. Each is opened on first use.

#ifndef GRAFT_BACKENDS_CUDA_LIBRARY_CALLS_H_
#define GRAFT_BACKENDS_CUDA_LIBRARY_CALLS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/cuda/kernels.h"
#include "graft/backends/device.h"

namespace graft {

class Cublas;
class Cusolver;

// Belongs to one queue. The context must be current for all its calls.
class CudaLibraries {
 public:
  // `kernels` must outlive it, and hold LibraryKernels().
  CudaLibraries(const std::shared_ptr<const Gpu>& gpu,
                const CudaKernels& kernels);
  ~CudaLibraries();

  // These two take launches too. A batched call finds its matrices through
  // that many device pointers.
  static int64_t PointerCount(const Step& step);
  static bool CanCapture(const Step& step);

  // Writes the pointers to `pointers`, which is device memory.
  absl::Status EnqueuePointers(const Step& step, void** pointers,
                               CUstream stream);
  // The stream may be capturing if the step allows it, and has run before.
  absl::Status Enqueue(const Step& step, void** pointers, CUstream stream);

 private:
  // One of library_kernels.h. The first size is the number of threads.
  absl::Status EnqueueKernel(absl::string_view name,
                             const std::vector<void*>& buffers,
                             const std::vector<int64_t>& sizes,
                             CUstream stream) const;
  absl::Status FinishCholesky(const FactorCall& call, CUstream stream) const;

  std::shared_ptr<const Gpu> gpu_;
  const CudaKernels& kernels_;
  std::unique_ptr<Cublas> cublas_;
  std::unique_ptr<Cusolver> cusolver_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_LIBRARY_CALLS_H_
