// Solves and factorisations of a static order, as kernels. Each is one `loop`
// whose first dimension is the flattened batch. They decline where the library
// is faster.

#ifndef GRAFT_REWRITE_LOWERINGS_SOLVES_GENERATED_SOLVES_H_
#define GRAFT_REWRITE_LOWERINGS_SOLVES_GENERATED_SOLVES_H_

#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/target.h"

namespace graft {

// For a triangular_solve.
Replacement GenerateSubstitution(const Op& op, const Target& target,
                                 Builder& builder);
// For a cholesky or an lu.
Replacement GenerateFactorization(const Op& op, const Target& target,
                                  Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SOLVES_GENERATED_SOLVES_H_
