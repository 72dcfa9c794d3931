// The CUDA driver, and the primary context of one GPU.

#ifndef GRAFT_BACKENDS_CUDA_GPU_H_
#define GRAFT_BACKENDS_CUDA_GPU_H_

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/cuda/library.h"

// clang-format off
#define GRAFT_DRIVER_FUNCTIONS(X)                                              \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)        \
  X(cuDeviceGet) X(cuDeviceGetAttribute)                                       \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                     \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent)  \
  X(cuMemAlloc) X(cuMemFree)                                                   \
  X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemFreeHost)              \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync)               \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction)                 \
  X(cuLaunchKernel)                                                            \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)                  \
  X(cuStreamGetCtx) X(cuStreamGetId) X(cuStreamWaitEvent)                      \
  X(cuStreamIsCapturing) X(cuStreamBeginCapture) X(cuStreamEndCapture)         \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize)    \
  X(cuEventElapsedTime)                                                        \
  X(cuGraphInstantiate) X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy)
// clang-format on

// Calls the driver, and gives an absl::Status that names the function.
#define GRAFT_CU(driver, function, ...) \
  (driver).Check((driver).function(__VA_ARGS__), #function)

namespace graft {

struct Driver {
  GRAFT_CUDA_FUNCTIONS(GRAFT_DRIVER_FUNCTIONS)

  absl::Status Check(CUresult result, const char* function) const;
};

// Loads the library, but does not initialise it.
absl::StatusOr<const Driver*> OpenDriver();

inline CUdeviceptr AddressOf(const void* device_memory) {
  return reinterpret_cast<CUdeviceptr>(device_memory);
}

// Everything that lives on a GPU shares this, which keeps the context alive.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  // That of the calling thread's current context, or else the first.
  static absl::StatusOr<std::shared_ptr<const Gpu>> Open();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  const Driver& driver() const { return driver_; }
  CUcontext context() const { return context_; }
  // 90 for compute capability 9.0.
  int capability() const { return capability_; }
  // Its position among the GPUs that the process sees.
  int Ordinal() const;

  // Makes the context current for the length of `work`. All other calls to the
  // driver and to cuBLAS are made inside this.
  absl::Status InContext(absl::FunctionRef<absl::Status()> work) const;
  // The same, for destructors, which have nobody to tell of a failure.
  void CleanUp(absl::FunctionRef<void()> work) const;

  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) const;

 private:
  Gpu(const Driver& driver, CUdevice device, CUcontext context, int capability)
      : driver_(driver),
        device_(device),
        context_(context),
        capability_(capability) {}

  const Driver& driver_;
  CUdevice device_;
  CUcontext context_;
  int capability_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_GPU_H_
