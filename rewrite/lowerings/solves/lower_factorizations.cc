#include "graft/rewrite/lowerings/solves/lower_factorizations.h"

#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/solves/generated_solves.h"
#include "graft/rewrite/lowerings/solves/library_solves.h"
#include "graft/rewrite/lowerings/solves/matrix_operands.h"
#include "graft/rewrite/lowerings/tensor_parts.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

constexpr int64_t kMaxUnrolledPivots = 16;

// Each place of a permutation follows the swaps back, to the row it came from.
Value BeforeSwap(Value place, Value k, Value pivot, Value rows) {
  const Value is_positive = Ge(pivot, 0);
  const Value other = Select(is_positive & Lt(pivot, rows), pivot, k);
  const Value unless_k = Select(Eq(place, other), k, place);
  return Select(Eq(place, k), other, unless_k);
}

Replacement UnrollSwaps(const Match& match, Builder& b) {
  const Value pivots = match.root().operand(0);
  const Type& type = match.root().result().type();
  const Index& steps = pivots.dims().back();
  if (!steps.is_constant() || steps.constant() > kMaxUnrolledPivots)
    return Decline("the pivots are not few");
  const Value rows = b.IndexValue(type.dims().back(), type.element);
  Value place = b.Iota(type, type.rank() - 1);
  for (int64_t k = steps.constant() - 1; k >= 0; --k) {
    const Value pivot = BroadcastTo(
        SliceAlong(pivots, pivots.rank() - 1, k, k + 1), type.shape);
    place = BeforeSwap(place, b.Constant(type.element, k), pivot, rows);
  }
  return place;
}

// An lu_pivots_to_permutation, with its batch as one dimension.
struct FlatSwaps {
  explicit FlatSwaps(const Op& op)
      : type(op.result().type()),
        count(Product(absl::MakeSpan(type.dims()).first(type.rank() - 1))),
        steps(op.operand(0).dims().back()),
        rows(type.dims().back()),
        pivots(op.operand(0)) {}

  Type type;
  Index count;
  Index steps;
  Index rows;
  Value pivots;
};

// One thread makes each matrix's swaps, in linear time.
Replacement SwapInTurn(const Match& match, Builder& b) {
  const FlatSwaps flat(match.root());
  const LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, flat.count),
               b.Dim(Iterator::kReduction, "step", 0, flat.steps)},
      .inputs = {Reshape(flat.pivots, {flat.count, flat.steps})},
      .outputs = {
          b.Iota(Type::Ranked(flat.type.element, {flat.count, flat.rows}), 1)}};
  const std::vector<Value> order =
      b.Loop(loop, [&](absl::Span<const Value> buffers) {
        const std::vector<Index> here = VariablesOf(loop.dims);
        const Value pivot = b.Load(buffers[0], here);
        const Value is_small =
            Lt(pivot, b.IndexValue(flat.rows, flat.type.element));
        const Value exists = Ge(pivot, 0) & is_small;
        const Value other =
            Select(exists, pivot, b.IndexValue(here[1], flat.type.element));
        const std::vector<Index> there = {
            here[0], ToClampedIndex(b, other, 0, flat.rows - 1)};
        const Value displaced = LoadInside(b, buffers[1], here);
        StoreInside(b, LoadInside(b, buffers[1], there), buffers[1], here);
        StoreInside(b, displaced, buffers[1], there);
        return std::vector<Value>();
      });
  if (!b.ok()) return b.status();
  return Reshape(order[0], flat.type.shape);
}

Replacement LoopOverSwaps(const Match& match, Builder& b) {
  const FlatSwaps flat(match.root());
  const LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, flat.count),
               b.Dim(Iterator::kParallel, "row", 0, flat.rows)},
      .inputs = {BufferOf(Reshape(flat.pivots, {flat.count, flat.steps}), b)},
      .outputs = {NewBuffer(
          Type::Ranked(flat.type.element, {flat.count, flat.rows}), b)}};
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    const Index& batch = loop.dims[0].variable;
    const Index& row = loop.dims[1].variable;
    const Value limit = b.IndexValue(flat.rows, flat.type.element);
    const LoopSpec swaps = {
        .dims = {b.Dim(Iterator::kReduction, "step", 0, flat.steps)},
        .initial_values = {b.IndexValue(row, flat.type.element)}};
    const std::vector<Value> origin =
        b.Loop(swaps, [&](absl::Span<const Value> place) {
          const Index k = flat.steps - 1 - swaps.dims[0].variable;
          const Value pivot = b.Load(buffers[0], {batch, k});
          return std::vector{BeforeSwap(
              place[0], b.IndexValue(k, flat.type.element), pivot, limit)};
        });
    if (b.ok()) b.Store(origin[0], buffers[1], {batch, row});
    return std::vector<Value>();
  });
  return Reshape(ContentsOf(loop.outputs[0], b), flat.type.shape);
}

}  // namespace

absl::Status LowerFactorizations(Module& module, const Target& target) {
  const auto generate = [&](const Match& match, Builder& b) {
    return GenerateFactorization(match.root(), target, b);
  };
  const Rule rules[] = {
      Rule("cholesky-by-loop", Opcode::kCholesky, generate),
      Rule("cholesky-by-potrf", Opcode::kCholesky, CallPotrf),
      Rule("lu-by-loop", Opcode::kLu, generate),
      Rule("lu-by-getrf", Opcode::kLu, CallGetrf),
      Rule("pivots-unrolled", Opcode::kLuPivotsToPermutation, UnrollSwaps),
      Rule("pivots-in-turn", Opcode::kLuPivotsToPermutation,
           [&](const Match& match, Builder& b) {
             return target.has_many_threads
                        ? Decline("each row has a thread of its own")
                        : SwapInTurn(match, b);
           }),
      Rule("pivots-by-loop", Opcode::kLuPivotsToPermutation, LoopOverSwaps),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kCholesky) && !op.Is(Opcode::kLu) &&
                             !op.Is(Opcode::kLuPivotsToPermutation);
                    }));
}

}  // namespace graft
