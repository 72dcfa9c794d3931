#include "graft/backends/cuda/kernels.h"

#include <cstdint>
#include <limits>

#include "graft/ir/status.h"

namespace graft {
namespace {

// These hold for every architecture that NVRTC compiles for.
constexpr int kMaxThreadsPerBlock = 1024;
constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

}  // namespace

absl::Status CudaKernels::Load(absl::Span<const std::string> binaries,
                               absl::Span<const KernelInfo> kernels) {
  Unload();
  if (kernels.empty()) return absl::OkStatus();
  for (const KernelInfo& kernel : kernels) {
    if (kernel.threads_per_block < 1 ||
        kernel.threads_per_block > kMaxThreadsPerBlock) {
      return Internal("kernel ", kernel.name, " has ", kernel.threads_per_block,
                      " threads in a block, but CUDA allows 1 to ",
                      kMaxThreadsPerBlock);
    }
  }
  return gpu_->InContext([&] {
    const Driver& driver = gpu_->driver();
    for (const std::string& binary : binaries) {
      CUmodule module = nullptr;
      GRAFT_RETURN_IF_ERROR(
          GRAFT_CU(driver, cuModuleLoadData, &module, binary.c_str()));
      modules_.push_back(module);
    }
    for (const KernelInfo& kernel : kernels) {
      CUfunction function = nullptr;
      GRAFT_RETURN_IF_ERROR(
          WithContext(GRAFT_CU(driver, cuModuleGetFunction, &function,
                               modules_[kernel.binary], kernel.name.c_str()),
                      kernel.name));
      kernels_.push_back({kernel, function});
    }
    return absl::OkStatus();
  });
}

void CudaKernels::Unload() {
  for (CUmodule module : modules_) {
    gpu_->CleanUp([&] { gpu_->driver().cuModuleUnload(module); });
  }
  modules_.clear();
  kernels_.clear();
}

absl::StatusOr<int> CudaKernels::Find(absl::string_view name) const {
  for (int i = static_cast<int>(kernels_.size()) - 1; i >= 0; --i) {
    if (kernels_[i].info.name == name) return i;
  }
  return Internal("the kernel ", name, " is not loaded");
}

absl::Status CudaKernels::Enqueue(const Launch& launch, CUstream stream) const {
  const Kernel& kernel = kernels_[launch.kernel];
  if (launch.blocks > kMaxBlocks) {
    return Invalid("kernel ", kernel.info.name, " needs ", launch.blocks,
                   " blocks, but CUDA allows ", kMaxBlocks,
                   "; split the inputs");
  }
  // Kept, so that a repeated call allocates nothing. The driver only reads.
  thread_local std::vector<const void*> arguments;
  arguments.clear();
  for (void* const& buffer : launch.buffers) arguments.push_back(&buffer);
  for (const int64_t& size : launch.sizes) arguments.push_back(&size);
  return WithContext(
      GRAFT_CU(gpu_->driver(), cuLaunchKernel, kernel.function,
               static_cast<unsigned>(launch.blocks), 1, 1,
               kernel.info.threads_per_block, 1, 1, /*sharedMemBytes=*/0,
               stream, const_cast<void**>(arguments.data()), nullptr),
      kernel.info.name);
}

}  // namespace graft
