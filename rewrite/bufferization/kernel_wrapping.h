// The host computes nothing, so what it is given to do must move into kernels.

#ifndef GRAFT_REWRITE_BUFFERIZATION_KERNEL_WRAPPING_H_
#define GRAFT_REWRITE_BUFFERIZATION_KERNEL_WRAPPING_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft {

// A loop whose size only the device knows is cut into this many parts.
inline constexpr int64_t kRuntimeLoopParts = 256;

// Makes each host-level loop, access and check a loop with no results, which
// takes only buffers from outside and binds its own run-time values.
absl::Status WrapInKernels(Block& body);

}  // namespace graft

#endif  // GRAFT_REWRITE_BUFFERIZATION_KERNEL_WRAPPING_H_
