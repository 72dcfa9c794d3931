// How kernels are laid out on this processor's cores and vector lanes.

#ifndef GRAFT_BACKENDS_CPU_SCHEDULE_H_
#define GRAFT_BACKENDS_CPU_SCHEDULE_H_

#include "graft/rewrite/target.h"

namespace graft {

Target CpuTarget();
// For vectors of another width: 16, 32 or 64 bytes.
Target CpuTarget(int register_bytes);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_SCHEDULE_H_
