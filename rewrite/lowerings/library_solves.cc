#include "graft/rewrite/lowerings/library_solves.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/matrix_operands.h"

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
  const FactorOperands batch(match.root());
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
  const FactorOperands batch(match.root());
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

Replacement SwapInTurn(const Match& match, Builder& b) {
  const Value pivots = match.root().operand(0);
  const Type& type = match.root().result().type();
  const Index count =
      Product(absl::MakeSpan(type.dims()).first(type.rank() - 1));
  const Index& steps = pivots.dims().back();
  const Index& rows = type.dims().back();
  const LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, count),
               b.Dim(Iterator::kReduction, "step", 0, steps)},
      .inputs = {Reshape(pivots, {count, steps})},
      .outputs = {b.Iota(Type::Ranked(type.element, {count, rows}), 1)}};
  const std::vector<Value> order =
      b.Loop(loop, [&](absl::Span<const Value> buffers) {
        const std::vector<Index> here = VariablesOf(loop.dims);
        const Value pivot = b.Load(buffers[0], here);
        const Value exists =
            Ge(pivot, 0) & Lt(pivot, b.IndexValue(rows, type.element));
        const Value other =
            Select(exists, pivot, b.IndexValue(here[1], type.element));
        const std::vector<Index> there = {
            here[0], ToClampedIndex(b, other, 0, rows - 1)};
        const Value displaced = LoadInside(b, buffers[1], here);
        StoreInside(b, LoadInside(b, buffers[1], there), buffers[1], here);
        StoreInside(b, displaced, buffers[1], there);
        return std::vector<Value>();
      });
  if (!b.ok()) return b.status();
  return Reshape(order[0], type.shape);
}

}  // namespace graft
