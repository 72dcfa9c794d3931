// lower-triangular-solve: a solve of a small, static order becomes a loop of
// substitution. Any other becomes a copy of B and a trsm in it.

#ifndef GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_TRIANGULAR_SOLVE_H_
#define GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_TRIANGULAR_SOLVE_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status LowerTriangularSolve(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SOLVES_LOWER_TRIANGULAR_SOLVE_H_
