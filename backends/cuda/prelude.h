#ifndef GRAFT_BACKENDS_CUDA_PRELUDE_H_
#define GRAFT_BACKENDS_CUDA_PRELUDE_H_

#include "absl/strings/string_view.h"

namespace graft {

// The text of backends/cuda/*.prelude.h, for AddPrelude.
absl::string_view CudaPrelude();

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_PRELUDE_H_
