// Compiling CUDA source, which needs the toolkit's NVRTC but no GPU.

#ifndef GRAFT_BACKENDS_CUDA_NVRTC_H_
#define GRAFT_BACKENDS_CUDA_NVRTC_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/emit.h"

namespace graft {

// Compiles whole source for an architecture such as "sm_90", or finds the
// result in the kernel cache. kSource returns `source`. A virtual architecture,
// such as "compute_90", has only PTX.
absl::StatusOr<std::string> CompileCuda(const std::string& source,
                                        absl::string_view arch, CodeForm form);

// Changes with NVRTC's version and file.
absl::StatusOr<std::string> NvrtcIdentity();

// What to compile for a GPU such as "sm_90": its own architecture or, if NVRTC
// doesn't know that, the latest virtual one before it.
absl::StatusOr<std::string> NearestCudaArch(absl::string_view gpu);

// What ptxas reports of one kernel.
struct KernelResources {
  std::string name;
  int registers = 0;
  int stack_bytes = 0;
  int spill_bytes = 0;  // Stores and loads together.
  int shared_bytes = 0;
};

// Compiles as CompileCuda does. The kernels are sorted by name.
absl::StatusOr<std::vector<KernelResources>> CudaKernelResources(
    const std::string& source, absl::string_view arch);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_NVRTC_H_
