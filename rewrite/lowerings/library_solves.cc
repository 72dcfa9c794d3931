#include "graft/rewrite/lowerings/library_solves.h"

#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/matrix_operands.h"

namespace graft {
namespace {

std::vector<int64_t> FirstAxes(int count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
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
  const bool lower = match.root().attributes().GetBool("lower");
  const Value a = b.Make({Opcode::kCopy, {Convert(batch.a, batch.element)}});
  const Value info = NewBuffer({ElementType::kI32, batch.Outer()}, b);
  b.Create({Opcode::kPotrf,
            {a, info},
            {{"lower", lower}, {"n", batch.rows}, {"batch", batch.count}}});

  // Some libraries let a NaN pass, and it then reaches the last element.
  const Value factor = ContentsOf(a, b);
  const Value last =
      Reindex(factor, 0, batch.Outer(), {},
              [&](absl::Span<const Index> at, absl::Span<const Index>) {
                Source source = {{at.begin(), at.end()}};
                source.at.resize(at.size() + 2, batch.rows - 1);
                return source;
              });
  const Value succeeded = Eq(ContentsOf(info, b), 0);
  const Value definite =
      BroadcastInDim(succeeded & Eq(last, last), factor.shape(),
                     FirstAxes(batch.a.rank() - 2));
  const Value triangle = Reindex(
      Select(definite, factor, NanOf(batch.element, b)), 0, factor.shape(), {},
      [&](absl::Span<const Index> at, absl::Span<const Index>) {
        const Index below = at[at.size() - 2] - at.back();
        return Source{{at.begin(), at.end()}, {lower ? below : -below}};
      });
  return Convert(triangle, batch.a.element());
}

// The transposes are free: one joins the copy, and the other its readers.
Replacement CallGetrf(const Match& match, Builder& b) {
  const FactorOperands batch(match.root());
  std::vector<int64_t> swap = FirstAxes(batch.a.rank());
  std::swap(swap.end()[-2], swap.back());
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
