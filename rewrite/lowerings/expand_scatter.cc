// A scatter or a dynamic_update_slice is a loop that writes into a copy of its
// operand, which costs nothing if the operand is then dead.

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

// A GPU thread takes about as long for this many updates in a row as all the
// launches of a sort do.
constexpr int64_t kMaxSerialUpdates = 512;

// True if computing every element, fused with its neighbours, is cheaper than
// a kernel that writes only the update.
bool IsWorthFusing(Value operand, Value update) {
  const Index elements = operand.shape().NumElements();
  return ProveAtMost(elements, 64) ||
         ProveAtMost(elements, 4 * update.shape().NumElements());
}

// `update` in the shape `shape`, moved along `axes` by `starts`.
Value Placed(Value update, const Shape& shape, absl::Span<const int64_t> axes,
             absl::Span<const ClampedIndex> starts) {
  return Reindex(update, 0, shape, starts, [&](auto position, auto start) {
    Source source{{position.begin(), position.end()}};
    for (size_t i = 0; i < axes.size(); ++i) {
      source.at[axes[i]] = position[axes[i]] - start[i];
    }
    return source;
  });
}

// True where Placed gives an element of the update.
Value Covered(Builder& b, const Shape& update, const Shape& shape,
              absl::Span<const int64_t> axes,
              absl::Span<const ClampedIndex> starts) {
  return Placed(b.Full({ElementType::kBool, update}, 1), shape, axes, starts);
}

// JAX adds the axis of the index vectors with a broadcast, which a loop could
// only read from a copy.
Value AsView(Value indices) {
  const Op* broadcast = indices.DefinedBy(Opcode::kBroadcastInDim);
  const bool only_adds_ones = broadcast != nullptr &&
                              absl::c_is_sorted(broadcast->attributes().GetInts(
                                  "broadcast_dimensions")) &&
                              broadcast->operand(0).shape().NumElements() ==
                                  indices.shape().NumElements();
  return only_adds_ones ? Reshape(broadcast->operand(0), indices.shape())
                        : indices;
}

class ScatterExpansion {
 public:
  ScatterExpansion(const Op& op, Builder& b)
      : op_(op),
        b_(b),
        numbers_(SliceNumbers::kScatter, op.attributes()),
        count_(op.num_results()),
        operands_(op.operands().begin(), op.operands().begin() + count_),
        indices_(AsView(op.operand(count_))),
        updates_(op.operands().end() - count_, op.operands().end()),
        batch_axes_(AxesBut(updates_[0].rank(), numbers_.window)),
        window_(dims().size(), 1) {
    const std::vector<int64_t> targets = numbers_.OperandWindow(rank());
    for (size_t i = 0; i < targets.size(); ++i) {
      window_[targets[i]] = update_dims()[numbers_.window[i]];
      if (window_[targets[i]] != 1 &&
          absl::c_linear_search(numbers_.indexed, targets[i])) {
        sliding_axes_.push_back(numbers_.window[i]);
      }
    }
    for (const int64_t axis : batch_axes_) {
      batch_.push_back(update_dims()[axis]);
    }
    // Updates that differ along any other axis never meet.
    if (op.attributes().GetBool("unique_indices")) return;
    const std::vector<int64_t> batching =
        numbers_.SliceBatching(updates_[0].rank());
    for (const int64_t axis : batch_axes_) {
      if (!absl::c_linear_search(batching, axis) && update_dims()[axis] != 1) {
        ordered_axes_.push_back(axis);
      }
    }
  }

  Values Run(const Target& target) {
    if (Product(batch_) == 1 && IsWorthFusing(operands_[0], updates_[0])) {
      return OneWindow();
    }
    Index in_order = 1;
    for (const int64_t axis : ordered_axes_) {
      in_order = in_order * update_dims()[axis];
    }
    if (target.has_many_threads && sliding_axes_.empty() &&
        !ProveAtMost(in_order, kMaxSerialUpdates)) {
      return ByTarget();
    }
    return InOrder();
  }

 private:
  int rank() const { return operands_[0].rank(); }
  const std::vector<Index>& dims() const { return operands_[0].dims(); }
  const std::vector<Index>& update_dims() const { return updates_[0].dims(); }

  Values OneWindow() {
    const Shape& shape = operands_[0].shape();
    std::vector<ClampedIndex> starts;
    for (const Value component : IndexComponents(indices_, numbers_)) {
      const int64_t d = numbers_.indexed[starts.size()];
      starts.push_back(
          {Reshape(component, Shape()), -window_[d], dims()[d] + 1});
    }
    Values placed;
    for (const Value update : updates_) {
      placed.push_back(Placed(Reshape(update, Shape(window_)), shape,
                              numbers_.indexed, starts));
    }
    const Value covered =
        Covered(b_, Shape(window_), shape, numbers_.indexed, starts);
    Values results = Combine(b_, op_.region(), operands_, placed);
    for (int i = 0; i < count_; ++i) {
      results[i] = Select(covered, results[i], operands_[i]);
    }
    return results;
  }

  // A window that slides is parallel too, but only within one update.
  Values InOrder() {
    LoopSpec loop = Frame();
    LoopSpec window;
    std::vector<Index> at;
    for (int axis = 0; axis < updates_[0].rank(); ++axis) {
      const LoopDim dim = b_.Dim(absl::c_linear_search(ordered_axes_, axis)
                                     ? Iterator::kReduction
                                     : Iterator::kParallel,
                                 "u", 0, update_dims()[axis]);
      const bool slides = absl::c_linear_search(sliding_axes_, axis);
      (slides ? window : loop).dims.push_back(dim);
      at.push_back(dim.variable);
    }
    return b_.Loop(loop, [&](Buffers buffers) {
      const std::vector<Index> starts = Starts(buffers, at);
      const auto update = [&](Buffers) { return Update(buffers, at, starts); };
      return window.dims.empty() ? update({}) : b_.Loop(window, update);
    });
  }

  // A stable sort brings together the updates of each target, still in their
  // order. Then the targets are parallel.
  Values ByTarget() {
    const Index length = Product(batch_);
    const auto [unsorted, targets] = TargetNumbers();
    const Values sorted =
        SortBy({Flatten(unsorted),
                b_.Iota(Type::Ranked(CountingType(length), {length}), 0)},
               0, [](Buffers pairs) { return Lt(pairs[0], pairs[1]); });
    const Index num_targets = targets;
    LoopSpec loop = Frame();
    loop.inputs.insert(loop.inputs.begin(),
                       {sorted[0], sorted[1], EndsOfRuns(sorted[0], targets)});
    loop.dims = {b_.Dim(Iterator::kParallel, "first", 0, length)};
    const Index first = loop.dims[0].variable;
    std::vector<Index> at(updates_[0].rank());
    for (const int64_t axis : numbers_.window) {
      loop.dims.push_back(
          b_.Dim(Iterator::kParallel, "u", 0, update_dims()[axis]));
      at[axis] = loop.dims.back().variable;
    }
    return b_.Loop(loop, [&](Buffers buffers) {
      const Value target = LoadInside(b_, buffers[0], {first});
      const Value end = LoadInside(
          b_, buffers[2], {ToClampedIndex(b_, target, 0, num_targets)});
      const Value starts_run =
          Ne(LoadInside(b_, buffers[0], {first - 1}), target);
      const Value is_first = Eq(b_.IndexValue(first, end.element()), 0);
      const LoopDim run = b_.Dim(
          Iterator::kReduction, "next", first,
          ToClampedIndex(b_, Select(starts_run | is_first, end, 0), 0, length));
      return b_.Loop({{run}}, [&](Buffers) {
        PlaceInBatch(LoadInside(b_, buffers[1], {run.variable}), at);
        const Buffers own = buffers.subspan(3);
        return Update(own, at, Starts(own, at));
      });
    });
  }

  // Numbers the places that the windows can start at, and gives each update
  // that of its own. One out of bounds gets the count, which is also returned.
  std::pair<Value, Index> TargetNumbers() {
    const Type type = Type::Ranked(ElementType::kI64, batch_);
    Values coordinates = IndexComponents(indices_, numbers_);
    std::vector<int64_t> axes = numbers_.indexed;
    for (const int64_t axis : numbers_.SliceBatching(updates_[0].rank())) {
      const auto place = absl::c_find(batch_axes_, axis) - batch_axes_.begin();
      coordinates.push_back(b_.Iota(type, static_cast<int>(place)));
    }
    axes.insert(axes.end(), numbers_.operand_batching.begin(),
                numbers_.operand_batching.end());
    Value number = b_.Full(type, 0);
    Value inside = b_.Full(type.WithElement(ElementType::kBool), 1);
    Index count = 1;
    for (size_t i = 0; i < axes.size(); ++i) {
      const Value coordinate = Convert(Saturated(coordinates[i]), type.element);
      const Value size = b_.IndexValue(dims()[axes[i]]);
      number = number * size + coordinate;
      inside = inside & Ge(coordinate, 0) & Lt(coordinate, size);
      count = count * dims()[axes[i]];
    }
    return {Convert(Select(inside, number, b_.IndexValue(count)),
                    CountingType(count)),
            count};
  }

  // For each number below `count` that occurs in `sorted`, where its run ends.
  Value EndsOfRuns(Value sorted, const Index& count) {
    const Index& length = sorted.dims()[0];
    const Type type = Type::Ranked(CountingType(length), {count});
    const LoopDim i = b_.Dim(Iterator::kParallel, "i", 0, length);
    const LoopSpec loop = {{i}, {sorted}, {UninitializedTensor(b_, type)}};
    return b_.Loop(loop, [&](Buffers buffers) {
      const Value number = LoadInside(b_, buffers[0], {i.variable});
      const Value end = b_.IndexValue(i.variable + 1, type.element);
      const Value is_last =
          Eq(end, b_.IndexValue(length, type.element)) |
          Ne(LoadInside(b_, buffers[0], {i.variable + 1}), number);
      StoreInside(b_, end, buffers[1],
                  {ToClampedIndex(b_, Select(is_last, number, -1), -1, count)});
      return Values();
    })[0];
  }

  // Sets the batch coordinates of `at` from a row-major offset.
  void PlaceInBatch(Value offset, std::vector<Index>& at) {
    std::vector<Index> sizes = batch_;
    for (Index& size : sizes) size = Max(size, 1);
    const std::vector<Index> coordinates =
        Delinearize(ToClampedIndex(b_, offset, 0, Product(sizes) - 1), sizes);
    for (size_t i = 0; i < sizes.size(); ++i) {
      at[batch_axes_[i]] = coordinates[i];
    }
  }

  // A loop whose buffers are the indices, the updates and the results.
  LoopSpec Frame() const {
    LoopSpec loop = {.inputs = {indices_}, .outputs = operands_};
    loop.inputs.insert(loop.inputs.end(), updates_.begin(), updates_.end());
    return loop;
  }

  // They are clamped only so far that they can't overflow.
  std::vector<Index> Starts(Buffers buffers, const std::vector<Index>& at) {
    std::vector<Index> starts;
    for (const int64_t d : numbers_.indexed) {
      std::vector<Index> in_indices;
      for (const int64_t axis : batch_axes_) in_indices.push_back(at[axis]);
      if (numbers_.index_vector_dim < indices_.rank()) {
        in_indices.insert(in_indices.begin() + numbers_.index_vector_dim,
                          std::ssize(starts));
      }
      starts.push_back(ToClampedIndex(
          b_, LoadInside(b_, buffers[0], in_indices), -window_[d], dims()[d]));
    }
    return starts;
  }

  Values Update(Buffers buffers, const std::vector<Index>& at,
                const std::vector<Index>& starts) {
    const std::vector<Index> to = numbers_.OperandAt(at, starts);
    const Buffers results = buffers.last(count_);
    Values old_values;
    Values updates;
    for (int i = 0; i < count_; ++i) {
      old_values.push_back(LoadInside(b_, results[i], to));
      updates.push_back(LoadInside(b_, buffers[1 + i], at));
    }
    const Values new_values = Combine(b_, op_.region(), old_values, updates);
    for (int i = 0; i < count_; ++i) {
      StoreInside(b_, new_values[i], results[i], to);
    }
    return {};
  }

  const Op& op_;
  Builder& b_;
  const SliceNumbers numbers_;
  const int count_;
  const Values operands_;
  const Value indices_;
  const Values updates_;
  // Axes of the updates: those that are not the window's, those along which
  // updates may meet, and the window's that the indices move.
  const std::vector<int64_t> batch_axes_;
  std::vector<int64_t> ordered_axes_;
  std::vector<int64_t> sliding_axes_;
  std::vector<Index> batch_;   // The sizes of batch_axes_.
  std::vector<Index> window_;  // Its size along each axis of the operands.
};

}  // namespace

Replacement ExpandDynamicUpdateSlice(const Match& m, Builder& b) {
  const Op& op = m.root();
  const Value x = op.operand(0);
  const Value update = op.operand(1);
  std::vector<int64_t> moved;
  std::vector<ClampedIndex> starts;
  for (int d = 0; d < x.rank(); ++d) {
    const Index slack = x.dims()[d] - update.dims()[d];
    if (slack == 0) continue;
    moved.push_back(d);
    starts.push_back({op.operand(2 + d), 0, slack + 1});
  }
  if (moved.empty()) return update;
  if (IsWorthFusing(x, update)) {
    return Select(Covered(b, update.shape(), x.shape(), moved, starts),
                  Placed(update, x.shape(), moved, starts), x);
  }
  LoopSpec loop = {
      DimsOver(b, Iterator::kParallel, "u", update.dims()), {update}, {x}};
  for (const ClampedIndex& start : starts) loop.inputs.push_back(start.values);
  return b.Loop(loop, [&](Buffers buffers) {
    const std::vector<Index> from = VariablesOf(loop.dims);
    std::vector<Index> to = from;
    for (size_t i = 0; i < moved.size(); ++i) {
      to[moved[i]] =
          from[moved[i]] +
          ToClampedIndex(b, b.Load(buffers[1 + i], {}), 0, starts[i].upper - 1);
    }
    StoreInside(b, b.Load(buffers[0], from), buffers.back(), to);
    return Values();
  });
}

Replacement ExpandScatter(const Match& m, Builder& b, const Target& target) {
  return ScatterExpansion(m.root(), b).Run(target);
}

}  // namespace graft
