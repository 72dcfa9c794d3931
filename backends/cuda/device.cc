#include "graft/backends/cuda/device.h"

#include <atomic>
#include <new>
#include <utility>

#include "graft/backends/cuda/gpu.h"
#include "graft/backends/cuda/kernels.h"
#include "graft/backends/cuda/queue.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(std::shared_ptr<const Gpu> gpu)
      : gpu_(std::move(gpu)), kernels_(std::make_shared<CudaKernels>(gpu_)) {}

  MemoryKind memory() const override { return MemoryKind::kDevice; }
  DeviceInfo info() const override {
    const int ordinal = gpu_->Ordinal();
    return {memory(), ordinal,
            absl::StrCat("GPU ", ordinal, ", sm_", gpu_->capability())};
  }
  // The widest load or store.
  int alignment() const override { return 16; }

  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) override {
    return gpu_->Allocate(bytes);
  }

  // In mapped host memory, which kernels read with no work on any stream.
  absl::StatusOr<SharedFlag> AllocateFlag() override {
    const Driver& driver = gpu_->driver();
    SharedFlag flag;
    CUdeviceptr address = 0;
    GRAFT_RETURN_IF_ERROR(gpu_->InContext([&] {
      void* word = nullptr;
      GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver, cuMemHostAlloc, &word,
                                     sizeof(uint32_t),
                                     CU_MEMHOSTALLOC_DEVICEMAP));
      flag.on_host.reset(
          new (word) std::atomic<uint32_t>(0), [gpu = gpu_](void* data) {
            gpu->CleanUp([&] { gpu->driver().cuMemFreeHost(data); });
          });
      return GRAFT_CU(driver, cuMemHostGetDevicePointer, &address, word, 0);
    }));
    flag.on_device = reinterpret_cast<void*>(address);
    return flag;
  }

  std::string arch() const override {
    return absl::StrCat("sm_", gpu_->capability());
  }

  absl::Status Load(absl::Span<const std::string> binaries,
                    absl::Span<const KernelInfo> kernels) override {
    return kernels_->Load(binaries, kernels);
  }

  absl::StatusOr<std::unique_ptr<Queue>> NewQueue() override {
    return NewCudaQueue(gpu_, kernels_);
  }

 private:
  std::shared_ptr<const Gpu> gpu_;
  std::shared_ptr<CudaKernels> kernels_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice() {
  GRAFT_ASSIGN_OR_RETURN(std::shared_ptr<const Gpu> gpu, Gpu::Open());
  return std::make_unique<CudaDevice>(std::move(gpu));
}

}  // namespace graft
