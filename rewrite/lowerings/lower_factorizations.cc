#include "graft/rewrite/lowerings/lower_factorizations.h"

#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/generated_solves.h"
#include "graft/rewrite/lowerings/library_solves.h"
#include "graft/rewrite/lowerings/matrix_operands.h"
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
    std::vector<Index> start(pivots.rank());
    std::vector<Index> limit = pivots.dims();
    start.back() = k;
    limit.back() = k + 1;
    const Value pivot = BroadcastTo(Slice(pivots, start, limit), type.shape);
    place = BeforeSwap(place, b.Constant(type.element, k), pivot, rows);
  }
  return place;
}

Replacement LoopOverSwaps(const Match& match, Builder& b) {
  const Value pivots = match.root().operand(0);
  const Type& type = match.root().result().type();
  const Index count =
      Product(absl::MakeSpan(type.dims()).first(type.rank() - 1));
  const Index& steps = pivots.dims().back();
  const Index& rows = type.dims().back();
  const LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, count),
               b.Dim(Iterator::kParallel, "row", 0, rows)},
      .inputs = {b.Make(
          {Opcode::kToBuffer, {Reshape(pivots, {count, steps})}})},
      .outputs = {NewBuffer(Type::Ranked(type.element, {count, rows}), b)}};
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    const Index& batch = loop.dims[0].variable;
    const Index& row = loop.dims[1].variable;
    const Value limit = b.IndexValue(rows, type.element);
    const LoopSpec swaps = {
        .dims = {b.Dim(Iterator::kReduction, "step", 0, steps)},
        .initial_values = {b.IndexValue(row, type.element)}};
    const std::vector<Value> origin =
        b.Loop(swaps, [&](absl::Span<const Value> place) {
          const Index k = steps - 1 - swaps.dims[0].variable;
          const Value pivot = b.Load(buffers[0], {batch, k});
          return std::vector{BeforeSwap(place[0], b.IndexValue(k, type.element),
                                        pivot, limit)};
        });
    if (b.ok()) b.Store(origin[0], buffers[1], {batch, row});
    return std::vector<Value>();
  });
  return Reshape(ContentsOf(loop.outputs[0], b), type.shape);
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
