// The schedule pass.

#ifndef GRAFT_REWRITE_SCHEDULE_SCHEDULE_KERNELS_H_
#define GRAFT_REWRITE_SCHEDULE_SCHEDULE_KERNELS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Replaces each top-level loop by `kernel` ops, laid out as the target chooses,
// with `when` ops that pick among variants by size.
absl::Status ScheduleKernels(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_SCHEDULE_KERNELS_H_
