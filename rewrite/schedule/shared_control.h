// Copies a while, case or if once, for all the iterations that share a body.

#ifndef GRAFT_REWRITE_SCHEDULE_SHARED_CONTROL_H_
#define GRAFT_REWRITE_SCHEDULE_SHARED_CONTROL_H_

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/dependence.h"
#include "graft/rewrite/schedule/replicator.h"

namespace graft {

// It carries the values of each instance. A condition holds if it does for any
// lane of any instance, so one that differs must be predicated. `emit` copies a
// region's ops for the instances.
void ReplicateControl(const Op& op, absl::Span<Instance> instances,
                      const Placement& placement, const Dependence& dependence,
                      Builder& builder,
                      absl::FunctionRef<void(const Block&)> emit);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_SHARED_CONTROL_H_
