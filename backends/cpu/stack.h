// Whether a thread's stack has room for a kernel.

#ifndef GRAFT_BACKENDS_CPU_STACK_H_
#define GRAFT_BACKENDS_CPU_STACK_H_

#include <cstdint>

#include "absl/status/status.h"

namespace graft {

// For a kernel whose arrays take `bytes`, on this thread. True on a stack that
// is not the thread's own, as a fiber's, whose size can't be known.
bool StackHolds(int64_t bytes);

// The error for when it does not.
absl::Status StackTooSmall(int64_t bytes);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_STACK_H_
