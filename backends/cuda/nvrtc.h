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
// result in the kernel cache. kSource returns `source`.
absl::StatusOr<std::string> CompileCuda(const std::string& source,
                                        absl::string_view arch, CodeForm form);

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
