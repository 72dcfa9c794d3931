// Makes hand-written accesses safe.

#ifndef GRAFT_REWRITE_BUFFERIZATION_BOUNDS_CHECKS_H_
#define GRAFT_REWRITE_BUFFERIZATION_BOUNDS_CHECKS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"

namespace graft {

// Adds a check for each access, step or divisor that can't be proved valid, and
// guards the op so that it does no harm before the call fails. Sizes at which
// an index might leave 64 bits are refused at the call.
absl::Status AddBoundsChecks(Function& function);

}  // namespace graft

#endif  // GRAFT_REWRITE_BUFFERIZATION_BOUNDS_CHECKS_H_
