// Compiled kernels, loaded on a GPU.

#ifndef GRAFT_BACKENDS_CUDA_KERNELS_H_
#define GRAFT_BACKENDS_CUDA_KERNELS_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/device.h"

namespace graft {

class CudaKernels {
 public:
  explicit CudaKernels(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}
  CudaKernels(const CudaKernels&) = delete;
  CudaKernels& operator=(const CudaKernels&) = delete;
  ~CudaKernels() { Unload(); }

  // Loads cubins or PTX, in place of what was loaded.
  absl::Status Load(absl::Span<const std::string> binaries,
                    absl::Span<const KernelInfo> kernels);
  // The position of the kernel with that name.
  absl::StatusOr<int> Find(absl::string_view name) const;
  // The context must be current.
  absl::Status Enqueue(const Launch& launch, CUstream stream) const;

 private:
  struct Kernel {
    KernelInfo info;
    CUfunction function = nullptr;
  };

  void Unload();

  std::shared_ptr<const Gpu> gpu_;
  std::vector<CUmodule> modules_;
  std::vector<Kernel> kernels_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_KERNELS_H_
