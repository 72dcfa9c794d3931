// How kernels are laid out on this processor's cores and vector lanes.

#ifndef GRAFT_BACKENDS_CPU_SCHEDULE_H_
#define GRAFT_BACKENDS_CPU_SCHEDULE_H_

#include "graft/rewrite/target.h"

namespace graft {

Target CpuTarget();

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_SCHEDULE_H_
