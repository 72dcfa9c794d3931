// Keeps a row's values from one inner loop to the next.

#ifndef GRAFT_REWRITE_SCHEDULE_STAGING_H_
#define GRAFT_REWRITE_SCHEDULE_STAGING_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Where a loop in the kernel's body computes again what an earlier one did, at
// some cost, the first stores it in a local array and the second loads it. The
// kernel is in normal form, and can share its rows.
absl::Status StageRows(Op& kernel, const Staging& staging);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_STAGING_H_
