// The plan-buffers pass.

#ifndef GRAFT_REWRITE_PLAN_BUFFERS_H_
#define GRAFT_REWRITE_PLAN_BUFFERS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Lets scratch buffers whose lives don't overlap share memory: each becomes a
// view of one of a few allocs, or of an output that is written only later.
absl::Status PlanBuffers(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_PLAN_BUFFERS_H_
