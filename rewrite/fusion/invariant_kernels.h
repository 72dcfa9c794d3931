// The rules hoist a loop's invariant ops, but lowerings then add others, such
// as the packing of a product's weights.

#ifndef GRAFT_REWRITE_FUSION_INVARIANT_KERNELS_H_
#define GRAFT_REWRITE_FUSION_INVARIANT_KERNELS_H_

#include "graft/ir/op.h"

namespace graft::fusion {

// Moves before the fused host loop each kernel that would store the same in
// every trip, and can't fail.
void HoistInvariantKernels(Op& loop);

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_INVARIANT_KERNELS_H_
