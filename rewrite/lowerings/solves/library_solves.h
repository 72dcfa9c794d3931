// Solves and factorisations as library calls, which take any size.

#ifndef GRAFT_REWRITE_LOWERINGS_SOLVES_LIBRARY_SOLVES_H_
#define GRAFT_REWRITE_LOWERINGS_SOLVES_LIBRARY_SOLVES_H_

#include "graft/rewrite/engine/rule.h"

namespace graft {

// For a triangular_solve, a cholesky and an lu.
Replacement CallTrsm(const Match& match, Builder& builder);
Replacement CallPotrf(const Match& match, Builder& b);
Replacement CallGetrf(const Match& match, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SOLVES_LIBRARY_SOLVES_H_
