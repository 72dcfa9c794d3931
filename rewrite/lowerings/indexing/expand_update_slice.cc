// A dynamic_update_slice fuses, or is a loop that writes into a copy of its
// operand, which costs nothing if the operand is then dead.

#include "graft/rewrite/lowerings/indexing/expand_update_slice.h"

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"

namespace graft {

bool IsWorthFusing(Value operand, Value update) {
  const Index elements = operand.shape().NumElements();
  return ProveAtMost(elements, 64) ||
         ProveAtMost(elements, 4 * update.shape().NumElements());
}

Value UpdatePlacement::Placed(Value update) const {
  return Reindex(update, 0, shape, starts, [&](auto position, auto start) {
    Source source{{position.begin(), position.end()}};
    for (size_t i = 0; i < axes.size(); ++i) {
      source.at[axes[i]] = position[axes[i]] - start[i];
    }
    return source;
  });
}

Value UpdatePlacement::Covered(Builder& b, const Shape& update) const {
  return Placed(b.Full({ElementType::kBool, update}, 1));
}

Replacement ExpandDynamicUpdateSlice(const Match& m, Builder& b) {
  const Op& op = m.root();
  const Value x = op.operand(0);
  const Value update = op.operand(1);
  UpdatePlacement placement = {x.shape()};
  std::vector<int64_t>& moved = placement.axes;
  std::vector<ClampedIndex>& starts = placement.starts;
  for (int d = 0; d < x.rank(); ++d) {
    const Index slack = x.dims()[d] - update.dims()[d];
    if (slack == 0) continue;
    moved.push_back(d);
    starts.push_back({op.operand(2 + d), 0, slack + 1});
  }
  if (moved.empty()) return update;
  if (IsWorthFusing(x, update)) {
    const Value placed = placement.Placed(update);
    return Select(placement.Covered(b, update.shape()), placed, x);
  }
  LoopSpec loop = {
      DimsOver(b, Iterator::kParallel, "u", update.dims()), {update}, {x}};
  for (const ClampedIndex& start : starts) loop.inputs.push_back(start.values);
  return b.Loop(loop, [&](absl::Span<const Value> buffers) {
    const std::vector<Index> from = VariablesOf(loop.dims);
    std::vector<Index> to = from;
    for (size_t i = 0; i < moved.size(); ++i) {
      to[moved[i]] =
          from[moved[i]] +
          ToClampedIndex(b, b.Load(buffers[1 + i], {}), 0, starts[i].upper - 1);
    }
    StoreInside(b, b.Load(buffers[0], from), buffers.back(), to);
    return std::vector<Value>();
  });
}

}  // namespace graft
