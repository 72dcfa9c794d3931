// Stands for the CUDA backend in a build that leaves it out.

#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/nvrtc.h"

namespace graft {
namespace {

absl::Status LeftOut() {
  return absl::FailedPreconditionError(
      "this build of Graft has no CUDA backend; install CUDA Toolkit 13 and "
      "build again with -DGRAFT_CUDA=ON, or use --backend cpu");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice() { return LeftOut(); }

absl::StatusOr<std::string> CompileCuda(const std::string& source,
                                        absl::string_view /*arch*/,
                                        CodeForm form) {
  if (form == CodeForm::kSource) return source;
  return LeftOut();
}

absl::StatusOr<std::string> NvrtcIdentity() { return LeftOut(); }

absl::StatusOr<std::string> NearestCudaArch(absl::string_view /*gpu*/) {
  return LeftOut();
}

absl::StatusOr<std::vector<KernelResources>> CudaKernelResources(
    const std::string& /*source*/, absl::string_view /*arch*/) {
  return LeftOut();
}

}  // namespace graft
