// Turns each loop on buffers into one `parallel` over its parallel dimensions,
// around a `for` for each reduction dimension.

#ifndef GRAFT_REWRITE_LOWERINGS_LOWER_LOOPS_H_
#define GRAFT_REWRITE_LOWERINGS_LOWER_LOOPS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status LowerLoops(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_LOWER_LOOPS_H_
