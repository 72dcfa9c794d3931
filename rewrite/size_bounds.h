// What the limit on tensors says of a size. The index algebra knows no limit.

#ifndef GRAFT_REWRITE_SIZE_BOUNDS_H_
#define GRAFT_REWRITE_SIZE_BOUNDS_H_

#include <cstdint>

#include "graft/ir/index.h"

namespace graft {

// True if the size's magnitude is within the limit, whatever the inputs are.
bool IsAlwaysAtMost(const Index& size, int64_t limit);

}  // namespace graft

#endif  // GRAFT_REWRITE_SIZE_BOUNDS_H_
