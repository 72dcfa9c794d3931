// What a hand-written loop may hold.

#ifndef GRAFT_REWRITE_BUFFERIZATION_LOOP_RULES_H_
#define GRAFT_REWRITE_BUFFERIZATION_LOOP_RULES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"

namespace graft {

// Refuses what no kernel can run: tensors, globals and large buffers.
absl::Status CheckLoopBodies(Function& function);

// For after the bounds checks are added. A failed access gives zero and the
// kernel runs on, which a while might do for ever.
absl::Status CheckWhilesEnd(Function& function);

}  // namespace graft

#endif  // GRAFT_REWRITE_BUFFERIZATION_LOOP_RULES_H_
