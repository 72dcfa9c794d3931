#include "graft/rewrite/lowerings/solves/lower_triangular_solve.h"

#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/solves/generated_solves.h"
#include "graft/rewrite/lowerings/solves/library_solves.h"
#include "graft/rewrite/lowerings/solves/matrix_operands.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// Removes the transposes that a column-major solution has absorbed.
Replacement CancelTransposes(const Match& match, Builder&) {
  const Op* inner = match.root().operand(0).op();
  if (TransposesMatrices(&match.root()) && TransposesMatrices(inner)) {
    return inner->operand(0);
  }
  return Decline("it does not undo a transpose of the last two axes");
}

}  // namespace

absl::Status LowerTriangularSolve(Module& module, const Target& target) {
  const Rule rules[] = {
      Rule("solve-by-substitution", Opcode::kTriangularSolve,
           [&](const Match& match, Builder& builder) {
             return GenerateSubstitution(match.root(), target, builder);
           }),
      Rule("solve-by-trsm", Opcode::kTriangularSolve, CallTrsm),
      Rule("fold-solution-transpose", Opcode::kTranspose, CancelTransposes),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kTriangularSolve);
                    }));
}

}  // namespace graft
