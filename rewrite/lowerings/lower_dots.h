// The lower-dots pass.

#ifndef GRAFT_REWRITE_LOWERINGS_LOWER_DOTS_H_
#define GRAFT_REWRITE_LOWERINGS_LOWER_DOTS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// True if the product of [m, k] and [k, n] matrices, with results of that type,
// becomes a gemm. A size that is not known counts as large.
bool IsLibraryProduct(ElementType result, const Index& m, const Index& n,
                      const Index& k);

// Turns each dot_general into a gemm, or else into a sum of products that fuses
// with its neighbours.
absl::Status LowerDots(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_LOWER_DOTS_H_
