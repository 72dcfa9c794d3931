// The lower-factorizations pass.

#ifndef GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_FACTORIZATIONS_H_
#define GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_FACTORIZATIONS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

// Turns cholesky and lu into loops over the batch if their matrices
// are small, and otherwise into potrf and getrf. Expands
// lu_pivots_to_permutation.
absl::Status LowerFactorizations(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_FACTORIZATIONS_H_
