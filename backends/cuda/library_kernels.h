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

// Every element of a product is a whole number of these words.
inline constexpr char kClearKernel[] = R"(
GRAFT_KERNEL(256) clear_product(u16* words, i64 count) {
  const i64 i = i64(BlockId()) * 256 + ThreadId();
  if (i < count) Store<kGlobal>(words + i, u16(0));
})";

// The next two read elements as `width` words of 32 bits, whatever their type.
// A library may let a NaN pass onto the diagonal. `word` holds its exponent.
inline constexpr char kDiagonalKernel[] = R"(
GRAFT_KERNEL(256) check_diagonals(const i32* words, i32* info, i64 count, i64 n, i64 width, i64 word, i64 infinity) {
  const i64 i = i64(BlockId()) * 256 + ThreadId();
  if (i >= count) return;
  const i32 bits = Load<kGlobal>(words + (i * n + i % n) * width + word);
  if ((bits & 0x7fffffff) > infinity) Store<kGlobal>(info + i / n, 1);
})";

// cuSOLVER may spoil the other triangle, and leaves a factor that fails half
// done. Words of 0x7fffffff are NaN in any type.
inline constexpr char kFinishKernel[] = R"(
GRAFT_KERNEL(256) finish_cholesky(i32* words, const i32* info, i64 count, i64 n, i64 width, i64 sign) {
  const i64 i = i64(BlockId()) * 256 + ThreadId();
  if (i >= count) return;
  const i64 column = i / (n * width);
  const i64 row = (i - column * n * width) / width;
  if (sign * (row - column % n) < 0) {
    Store<kGlobal>(words + i, 0);
  } else if (Load<kGlobal>(info + column / n) != 0) {
    Store<kGlobal>(words + i, 0x7fffffff);
  }
})";

inline std::vector<KernelInfo> LibraryKernels() {
  return {{"point_to_matrices", kLibraryKernelThreads, kPointerKernel},
          {"clear_product", kLibraryKernelThreads, kClearKernel},
          {"check_diagonals", kLibraryKernelThreads, kDiagonalKernel},
          {"finish_cholesky", kLibraryKernelThreads, kFinishKernel}};
}

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_LIBRARY_KERNELS_H_
