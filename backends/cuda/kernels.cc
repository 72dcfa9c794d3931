#include "graft/backends/cuda/kernels.h"

#include <cstdint>
#include <limits>

#include "graft/backends/cuda/nvrtc.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// These hold for every architecture that NVRTC compiles for.
constexpr int kMaxThreadsPerBlock = 1024;
constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

}  // namespace

absl::Status CudaKernels::Load(const std::string& source,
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
  GRAFT_ASSIGN_OR_RETURN(
      const std::string cubin,
      CompileCuda(source, absl::StrCat("sm_", gpu_->capability()),
                  CodeForm::kCubin));
  return gpu_->InContext([&] {
    const Driver& driver = gpu_->driver();
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(driver, cuModuleLoadData, &module_, cubin.data()));
    for (const KernelInfo& kernel : kernels) {
      CUfunction function = nullptr;
      GRAFT_RETURN_IF_ERROR(
          WithContext(GRAFT_CU(driver, cuModuleGetFunction, &function, module_,
                               kernel.name.c_str()),
                      kernel.name));
      kernels_.push_back({kernel, function});
    }
    return absl::OkStatus();
  });
}

void CudaKernels::Unload() {
  if (module_ == nullptr) return;
  gpu_->CleanUp([&] { gpu_->driver().cuModuleUnload(module_); });
  module_ = nullptr;
  kernels_.clear();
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
