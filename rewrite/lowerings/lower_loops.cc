#include "graft/rewrite/lowerings/lower_loops.h"

#include <utility>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/loop_cloning.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

bool BindsIndices(const Block& block) {
  for (const Op& op : block) {
    if (op.Is(Opcode::kBindIndex)) return true;
  }
  return false;
}

// Moves all but the return to the builder's place, and gives what it returns.
// A copy would cost each op once for every loop around it.
Values Take(Block& block, absl::Span<const Value> first_arguments,
            absl::Span<const Value> other_arguments, Builder& b) {
  for (const Value argument : block.arguments()) {
    const size_t i = argument.position();
    argument.ReplaceAllUsesWith(
        i < first_arguments.size()
            ? first_arguments[i]
            : other_arguments[i - first_arguments.size()]);
  }
  Op* place = b.Create({Opcode::kReturn});
  if (place == nullptr) return Values(block.returned().size());
  while (block.front() != block.back()) block.front()->MoveBefore(*place);
  place->Erase();
  return block.returned();
}

// Leaves the loop empty.
Values Iterate(const LoopView& loop, absl::Span<const Value> accumulators,
               Builder& b) {
  // With no loop around them, the names would last into the enclosing block.
  if (loop.dims().empty() && BindsIndices(loop.body())) {
    Cloner cloner(b);
    cloner.set_renames_variables(true);
    return CloneIteration(loop, accumulators, cloner);
  }
  const Values values = Take(loop.body(), loop.buffers(), accumulators, b);
  return loop.combiner() ? Take(*loop.combiner(), accumulators, values, b)
                         : values;
}

// A `parallel` or a `for`.
Values MakeLoop(Opcode opcode, absl::Span<const LoopDim> dims,
                absl::Span<const Value> carried, RegionBody body, Builder& b) {
  OpSpec spec{opcode, Values(carried.begin(), carried.end()),
              LoopAttributes(opcode, dims)};
  spec.regions.push_back(b.Region(TypesOf(carried), body));
  const Op* op = b.Create(std::move(spec));
  return op ? op->results() : Values(carried.size());
}

Values NestFors(const LoopView& loop, absl::Span<const LoopDim> dims,
                absl::Span<const Value> accumulators, Builder& b) {
  if (dims.empty()) return Iterate(loop, accumulators, b);
  const auto inner = [&](absl::Span<const Value> carried) {
    return NestFors(loop, dims.subspan(1), carried, b);
  };
  return MakeLoop(Opcode::kFor, dims.first(1), accumulators, inner, b);
}

Replacement LowerLoop(const Match& m, Builder& b) {
  const LoopView loop(m.root());
  for (Value operand : loop.buffers()) {
    if (operand.type().is_buffer) continue;
    return Decline("it still has tensor operands; run bufferize-loops first");
  }
  std::vector<LoopDim> parallel;
  std::vector<LoopDim> reductions;
  for (const LoopDim& dim : loop.dims()) {
    (dim.is_parallel() ? parallel : reductions).push_back(dim);
  }
  const auto fors = [&](absl::Span<const Value> accumulators) {
    return NestFors(loop, reductions, accumulators, b);
  };
  if (parallel.empty()) return fors(loop.initial_values());
  return MakeLoop(Opcode::kParallel, parallel, {}, fors, b);
}

bool IsLegal(const Op& op) { return !op.Is(Opcode::kLoop); }

}  // namespace

absl::Status LowerLoops(Module& module, const Target& /*target*/) {
  return ApplyRules(module, {Rule("lower-loop", Opcode::kLoop, LowerLoop)},
                    RewriteOptions::Lowering(IsLegal));
}

}  // namespace graft
