// How kernels are laid out on a GPU's blocks and threads.

#ifndef GRAFT_BACKENDS_CUDA_SCHEDULE_H_
#define GRAFT_BACKENDS_CUDA_SCHEDULE_H_

#include "graft/rewrite/target.h"

namespace graft {

Target CudaTarget();

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_SCHEDULE_H_
