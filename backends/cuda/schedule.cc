#include "graft/backends/cuda/schedule.h"

namespace graft {

Target CudaTarget() { return {.name = "cuda"}; }

}  // namespace graft
