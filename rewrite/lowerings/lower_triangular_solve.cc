#include "graft/rewrite/lowerings/lower_triangular_solve.h"

#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/conjugate.h"
#include "graft/rewrite/lowerings/library_solves.h"
#include "graft/rewrite/lowerings/matrix_operands.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// ---- Generated code.

// Solves for one right-hand side. The matrices' data are the loop's buffers.
void Substitute(const SolveOperands& solve, const Matrices& a,
                const Matrices& b, const Matrices& x, const Index& batch,
                const Index& side, Builder& builder) {
  // x a = b is the transpose of a' x' = b'.
  const bool swaps = solve.transposes_a == solve.left_side;
  const bool forward = solve.flags.GetBool("lower") != swaps;
  const auto load = [&](const Matrices& from, std::vector<Index> at) {
    return Convert(builder.Load(from.data, std::move(at)), solve.computed_as());
  };
  const auto coefficient = [&](int64_t i, int64_t j) {
    const Value value = load(a, swaps ? a.At(batch, j, i) : a.At(batch, i, j));
    return solve.conjugates_a ? Conjugate(value) : value;
  };
  const auto entry = [&](const Matrices& of, int64_t i) {
    return solve.left_side ? of.At(batch, i, side) : of.At(batch, side, i);
  };

  const int64_t order = solve.order().constant();
  const auto row = [&](int64_t step) {
    return forward ? step : order - 1 - step;
  };
  std::vector<Value> solved;
  std::vector<Value> negated;
  for (int64_t i = 0; i < order; ++i) {
    Value sum = load(b, entry(b, row(i)));
    if (i > 0) negated.push_back(-solved.back());
    for (int64_t j = 0; j < i; ++j) {
      const Value factor = coefficient(row(i), row(j));
      sum = IsComplex(solve.element) ? factor * negated[j] + sum
                                     : MultiplyAdd(factor, negated[j], sum);
    }
    const bool divides = !solve.flags.GetBool("unit_diagonal");
    solved.push_back(divides ? sum / coefficient(row(i), row(i)) : sum);
  }
  for (int64_t i = 0; i < order; ++i) {
    builder.Store(Convert(solved[row(i)], solve.element), x.data, entry(x, i));
  }
}

Replacement GenerateLoop(const Match& match, Builder& builder, int max_order) {
  const SolveOperands solve(match.root());
  const Index& order = solve.order();
  if (!order.is_constant() || order == 0 || order.constant() > max_order) {
    return Decline(absl::StrCat("the order, ", order.ToString(),
                                ", is not a constant from 1 to ", max_order));
  }
  const auto flattened = [&](Value buffer, std::vector<Index> dims) {
    const Type type = Type::Ranked(solve.element, std::move(dims)).AsBuffer();
    if (buffer.type() == type) return buffer;
    return builder.Make({Opcode::kView, {buffer}, {}, {type}});
  };
  const auto input = [&](const Matrices& of, const Index& m, const Index& n) {
    return flattened(builder.Make({Opcode::kToBuffer, {of.data}}),
                     of.At(solve.batch, m, n));
  };

  Matrices a = solve.a;
  Matrices b = solve.b;
  Matrices x = {.column_major = solve.column_major_x};
  std::vector<Index> dims = match.root().result().dims();
  if (x.column_major) std::swap(dims.end()[-2], dims.back());
  const Value solution = builder.Alloc(
      Type::Ranked(solve.element, dims).AsBuffer(), {{"uninitialized", true}});
  const LoopSpec loop = {
      .dims = {builder.Dim(Iterator::kParallel, "batch", 0, solve.batch),
               builder.Dim(Iterator::kParallel, "side", 0,
                           solve.left_side ? solve.n : solve.m)},
      .inputs = {input(a, order, order), input(b, solve.m, solve.n)},
      .outputs = {flattened(solution, x.At(solve.batch, solve.m, solve.n))}};
  builder.Loop(loop, [&](absl::Span<const Value> buffers) {
    a.data = buffers[0];
    b.data = buffers[1];
    x.data = buffers[2];
    Substitute(solve, a, b, x, loop.dims[0].variable, loop.dims[1].variable,
               builder);
    return std::vector<Value>();
  });
  return solve.Result(solution, builder);
}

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
             return GenerateLoop(match, builder,
                                 target.max_generated_solve_order);
           }),
      Rule("solve-by-trsm", Opcode::kTriangularSolve, CallTrsm),
      Rule("fold-solution-transpose", Opcode::kTranspose, CancelTransposes),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kTriangularSolve);
                    }));
}

}  // namespace graft
