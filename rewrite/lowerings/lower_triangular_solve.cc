#include "graft/rewrite/lowerings/lower_triangular_solve.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/conjugate.h"

namespace graft {
namespace {

// ---- Operands as they lie in memory.

std::vector<int64_t> SwapOfLastAxes(int rank) {
  std::vector<int64_t> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return permutation;
}

bool TransposesMatrices(const Op* op) {
  return op != nullptr && op->Is(Opcode::kTranspose) &&
         op->result().rank() >= 2 &&
         op->attributes().GetInts("permutation") ==
             SwapOfLastAxes(op->result().rank());
}

// True for a broadcast of one matrix to a batch.
bool RepeatsOneMatrix(const Op* op) {
  if (op == nullptr || !op->Is(Opcode::kBroadcastInDim)) return false;
  const std::vector<Index>& from = op->operand(0).dims();
  const std::vector<Index>& to = op->result().dims();
  const auto& axes = op->attributes().GetInts("broadcast_dimensions");
  const int rank = op->result().rank();
  return from.size() >= 2 && axes.end()[-2] == rank - 2 &&
         axes.back() == rank - 1 &&
         std::equal(from.end() - 2, from.end(), to.end() - 2) &&
         std::all_of(from.begin(), from.end() - 2,
                     [](const Index& size) { return size == 1; });
}

// A batch of matrices, as the tensor that holds them and their layout in it.
struct Matrices {
  // Undoes the transposes, and perhaps the broadcasts, that made `value`.
  static Matrices Find(Value value, bool may_be_shared) {
    for (Matrices found = {value};; found.data = found.data.op()->operand(0)) {
      if (TransposesMatrices(found.data.op())) {
        found.column_major = !found.column_major;
      } else if (may_be_shared && RepeatsOneMatrix(found.data.op())) {
        found.shared = true;
      } else {
        return found;
      }
    }
  }

  // The same matrices, in a tensor with that layout.
  Value LaidOut(bool as_column_major) const {
    if (as_column_major == column_major) return data;
    return Transpose(data, SwapOfLastAxes(data.rank()));
  }

  // Coordinates in, or the shape of, the data with its batch flattened.
  std::vector<Index> At(const Index& batch, Index row, Index column) const {
    if (column_major) std::swap(row, column);
    if (shared) return {row, column};
    return {batch, row, column};
  }

  Value data;
  bool column_major = false;
  bool shared = false;  // One matrix serves the whole batch.
};

// ---- What both forms need to know of a triangular_solve.

struct Solve {
  explicit Solve(const Op& op)
      : flags(op.attributes()),
        a(Matrices::Find(op.operand(0), /*may_be_shared=*/true)),
        b(Matrices::Find(op.operand(1), /*may_be_shared=*/false)),
        element(op.result().element()),
        left_side(flags.GetBool("left_side")) {
    const absl::Span<const Index> dims = op.result().dims();
    batch = Product(dims.first(dims.size() - 2));
    m = dims[dims.size() - 2];
    n = dims.back();
    const std::vector<Op*> users = op.result().Users();
    column_major_x = !users.empty() && std::all_of(users.begin(), users.end(),
                                                   TransposesMatrices);
    const std::string& transpose = flags.GetString("transpose_a");
    transposes_a = transpose == "TRANSPOSE" || transpose == "ADJOINT";
    conjugates_a = transpose == "ADJOINT" && IsComplex(element);
  }

  const Index& order() const { return left_side ? m : n; }
  ElementType computed_as() const {
    return IsHalf(element) ? ElementType::kF32 : element;
  }

  // The op's result, from the buffer that holds the solution.
  Value Result(Value x, Builder& builder) const {
    const Value solution = builder.Make({Opcode::kToTensor, {x}});
    return Matrices{Convert(solution, element), column_major_x}.LaidOut(false);
  }

  Attributes flags;
  Matrices a;
  Matrices b;
  ElementType element;
  bool left_side;
  Index batch;
  Index m;
  Index n;
  bool column_major_x;  // Only the result's transpose is wanted.
  bool transposes_a;
  bool conjugates_a;
};

// ---- The library call.

Replacement CallLibrary(const Match& match, Builder& builder) {
  const Solve solve(match.root());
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

// ---- Generated code.

// Solves for one right-hand side. The matrices' data are the loop's buffers.
void Substitute(const Solve& solve, const Matrices& a, const Matrices& b,
                const Matrices& x, const Index& batch, const Index& side,
                Builder& builder) {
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
  const Solve solve(match.root());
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
      Rule("solve-by-trsm", Opcode::kTriangularSolve, CallLibrary),
      Rule("fold-solution-transpose", Opcode::kTranspose, CancelTransposes),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kTriangularSolve);
                    }));
}

}  // namespace graft
