// The names of GPU architectures, and which code runs on which GPU.

#ifndef GRAFT_BACKENDS_CUDA_ARCHS_H_
#define GRAFT_BACKENDS_CUDA_ARCHS_H_

#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace graft {

struct CudaArch {
  // The capability is 0 unless the name is like "sm_90" or "compute_90".
  static CudaArch Parse(absl::string_view name) {
    CudaArch arch = {.is_virtual = absl::ConsumePrefix(&name, "compute_")};
    const bool has_prefix =
        arch.is_virtual || absl::ConsumePrefix(&name, "sm_");
    return has_prefix && absl::SimpleAtoi(name, &arch.capability) ? arch
                                                                  : CudaArch();
  }

  // A cubin runs on later GPUs of the same major version, and PTX on all.
  bool RunsOn(const CudaArch& gpu) const {
    return capability > 0 && capability <= gpu.capability &&
           (is_virtual || capability / 10 == gpu.capability / 10);
  }

  int capability = 0;
  bool is_virtual = false;  // Its code is PTX, which the driver compiles.
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_ARCHS_H_
