#include "graft/rewrite/lowerings/solves/library_solves.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/solves/matrix_operands.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

// True if its readers would undo a transpose of the matrices, or absorb it.
bool TakesAnyLayout(Value matrices) {
  return absl::c_all_of(matrices.Users(), [](const Op* user) {
    return TransposesMatrices(user) || user->Is(Opcode::kTriangularSolve);
  });
}

}  // namespace

Replacement CallTrsm(const Match& match, Builder& builder) {
  const SolveOperands solve(match.root());
  // With unequal layouts, an adjoint would be a conjugation with no transpose,
  // which BLAS lacks.
  const bool column_major_a =
      solve.conjugates_a ? solve.column_major_x : solve.a.column_major;

  Attributes call = solve.flags;
  if (solve.transposes_a && !solve.conjugates_a) {
    call.Set("transpose_a", std::string("TRANSPOSE"));
  }
  call.Set("batch", solve.batch);
  call.Set("m", solve.m);
  call.Set("n", solve.n);
  call.Set("shared_a", solve.a.shared);
  if (column_major_a) call.Set("a_layout", std::string("column_major"));
  if (solve.column_major_x) call.Set("b_layout", std::string("column_major"));

  const auto buffer = [&](Opcode opcode, Value tensor) {
    return builder.Make({opcode, {Convert(tensor, solve.computed_as())}});
  };
  const Value a = buffer(Opcode::kToBuffer, solve.a.LaidOut(column_major_a));
  const Value x = buffer(Opcode::kCopy, solve.b.LaidOut(solve.column_major_x));
  builder.Create({Opcode::kTrsm, {a, x}, std::move(call)});
  return solve.Result(x, builder);
}

Replacement CallPotrf(const Match& match, Builder& b) {
  const FactorizationOperand batch(match.root());
  // The factor of a transpose is the transpose of the other triangle's factor.
  const bool transposes =
      TransposesMatrices(batch.a.op()) && TakesAnyLayout(match.root().result());
  const bool lower = match.root().attributes().GetBool("lower") != transposes;
  const Value source = transposes ? batch.a.op()->operand(0) : batch.a;
  const Value a = b.Make({Opcode::kCopy, {Convert(source, batch.element)}});
  const Value info = NewBuffer({ElementType::kI32, batch.Outer()}, b);
  b.Create({Opcode::kPotrf,
            {a, info},
            {{"lower", lower}, {"n", batch.rows}, {"batch", batch.count}}});
  return Matrices{Convert(ContentsOf(a, b), batch.a.element()), transposes}
      .LaidOut(false);
}

// The transposes are free: one joins the copy, and the other its readers.
Replacement CallGetrf(const Match& match, Builder& b) {
  const FactorizationOperand batch(match.root());
  const std::vector<int64_t> swap = SwapOfLastAxes(batch.a.rank());
  const Value a = b.Make(
      {Opcode::kCopy, {Transpose(Convert(batch.a, batch.element), swap)}});
  const Value pivots = NewBuffer(match.root().result(1).type(), b);
  const Value info = NewBuffer({ElementType::kI32, batch.Outer()}, b);
  b.Create({Opcode::kGetrf,
            {a, pivots, info},
            {{"m", batch.rows}, {"n", batch.columns}, {"batch", batch.count}}});
  return std::vector{
      Transpose(Convert(ContentsOf(a, b), batch.a.element()), swap),
      ContentsOf(pivots, b) - 1};
}

}  // namespace graft
