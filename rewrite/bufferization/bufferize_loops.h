// The bufferize-loops pass.

#ifndef GRAFT_REWRITE_BUFFERIZATION_BUFFERIZE_LOOPS_H_
#define GRAFT_REWRITE_BUFFERIZATION_BUFFERIZE_LOOPS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Turns hand-written loops and accesses into kernels like those that fusion
// makes: host-level loops with no results, checked accesses and scalar bodies,
// which take only buffers from outside.
absl::Status BufferizeLoops(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_BUFFERIZATION_BUFFERIZE_LOOPS_H_
