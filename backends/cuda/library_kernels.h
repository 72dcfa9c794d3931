// The kernels that library calls need beside them. They are compiled with the
// program's own, so that no call needs NVRTC, and are found by name.

#ifndef GRAFT_BACKENDS_CUDA_LIBRARY_KERNELS_H_
#define GRAFT_BACKENDS_CUDA_LIBRARY_KERNELS_H_

#include <vector>

#include "graft/backends/device.h"

namespace graft {

inline constexpr int kLibraryKernelThreads = 256;

// Building the pointers on the device needs no host memory and no wait.
inline constexpr char kPointerKernel[] = R"(
GRAFT_KERNEL(256) point_to_matrices(i64* pointers, i64 count, i64 batch, i64 a, i64 a_step, i64 b, i64 b_step) {
  const i64 i = i64(BlockId()) * 256 + ThreadId();
  if (i >= count) return;
  Store<kGlobal>(pointers + i, i < batch ? a + i * a_step : b + (i - batch) * b_step);
})";

inline std::vector<KernelInfo> LibraryKernels() {
  return {{"point_to_matrices", kLibraryKernelThreads, kPointerKernel}};
}

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_LIBRARY_KERNELS_H_
