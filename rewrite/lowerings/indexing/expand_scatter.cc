// A scatter is a loop that writes into a copy of its operand, which costs
// nothing if the operand is then dead.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/combiner.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/indexing/expand_update_slice.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/scalar_regions.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

// A GPU thread takes about as long for this many updates in a row as all the
// launches of a sort do.
constexpr int64_t kMaxSerialUpdates = 512;
// On a CPU, a part of the work is worth a thread from this many elements.
constexpr int64_t kLeastCpuPart = 1 << 15;
constexpr int64_t kMostCpuParts = 32;
// A private copy of the operand is filled and read again, which this many
// updates for each of its elements make up for.
constexpr int64_t kUpdatesForCopy = 8;
// If it is not known how many updates there are, one copy must cost little.
constexpr int64_t kLargestCopyOnChance = 1 << 12;
// Sorted indices are passed over in stretches of this many.
constexpr int64_t kStretch = 1024;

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
    if (!sliding_axes_.empty() || ProveAtMost(in_order, kMaxSerialUpdates)) {
      return InOrder();
    }
    if (const std::optional<Index> copies = CopiesFor(in_order, target)) {
      return IntoCopies(*copies);
    }
    if (target.has_many_threads) return ByTarget();
    const bool by_ranges = op_.attributes().GetBool("indices_are_sorted") &&
                           batch_.size() == 1 && numbers_.indexed.size() == 1 &&
                           !ProveAtMost(Updates(), 2 * kLeastCpuPart);
    return by_ranges ? ByRanges() : InOrder();
  }

 private:
  int rank() const { return operands_[0].rank(); }
  const std::vector<Index>& dims() const { return operands_[0].dims(); }
  const std::vector<Index>& update_dims() const { return updates_[0].dims(); }

  Index Updates() const { return Product(update_dims()); }

  // The combining op, if the order of the updates can't show in the result.
  std::optional<Opcode> ExactOp() const {
    const ElementType element = operands_[0].element();
    if (count_ > 1 || IsComplex(element)) return std::nullopt;
    const std::optional<Opcode> op = CombiningOp(op_.region(), 0);
    const bool rounds =
        IsFloat(element) && op != Opcode::kMaximum && op != Opcode::kMinimum;
    return op && !rounds && IdentityOf(*op, element) ? op : std::nullopt;
  }

  // How many private copies of the operand to share the updates among, if any.
  std::optional<Index> CopiesFor(const Index& in_order,
                                 const Target& target) const {
    const Index size = Product(dims());
    if (!ExactOp() || !size.is_constant() || size == 0) return std::nullopt;
    const Index affordable = Min(FloorDiv(Updates(), size * kUpdatesForCopy),
                                 update_dims()[ordered_axes_[0]]);
    const Index wanted =
        target.has_many_threads
            ? CeilDiv(in_order, kMaxSerialUpdates / 2)
            : Min(FloorDiv(Updates(), kLeastCpuPart), kMostCpuParts);
    const Index copies = Max(Min(affordable, wanted), 1);
    // On a GPU, each copy's updates must still beat a sort.
    const bool pays =
        !copies.is_constant() ? !target.has_many_threads &&
                                    size.constant() <= kLargestCopyOnChance
        : target.has_many_threads
            ? ProveAtMost(in_order, copies * 8 * kMaxSerialUpdates)
            : copies != 1;
    return pays ? std::optional(copies) : std::nullopt;
  }

  Values OneWindow() {
    const Shape& shape = operands_[0].shape();
    UpdatePlacement placement = {shape, numbers_.indexed};
    for (const Value component : IndexComponents(indices_, numbers_)) {
      const int64_t d = numbers_.indexed[placement.starts.size()];
      placement.starts.push_back(
          {Reshape(component, Shape()), -window_[d], dims()[d] + 1});
    }
    Values placed;
    for (const Value update : updates_) {
      placed.push_back(placement.Placed(Reshape(update, Shape(window_))));
    }
    const Value covered = placement.Covered(b_, Shape(window_));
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

  // Each part takes the updates in a span of the first ordered axis.
  struct Span {
    Index first;
    Index count;
  };
  // Maps what the last update left, if anything, to what this one leaves.
  using Step = absl::FunctionRef<Values(
      Buffers buffers, const std::vector<Index>& at, Buffers carried)>;
  Values InParts(LoopSpec loop, const LoopDim& part,
                 absl::FunctionRef<Span(Buffers)> span_of,
                 const Values& initial_values, Step update) {
    loop.dims = {part};
    std::vector<Index> at(updates_[0].rank());
    for (int axis = 0; axis < std::ssize(at); ++axis) {
      if (absl::c_linear_search(ordered_axes_, axis)) continue;
      loop.dims.push_back(
          b_.Dim(Iterator::kParallel, "u", 0, update_dims()[axis]));
      at[axis] = loop.dims.back().variable;
    }
    return b_.Loop(loop, [&](Buffers buffers) {
      const Span span = span_of(buffers);
      LoopSpec ordered = {.initial_values = initial_values};
      for (const int64_t axis : ordered_axes_) {
        const Index& size = update_dims()[axis];
        ordered.dims.push_back(
            axis == ordered_axes_[0]
                ? b_.Dim(Iterator::kReduction, "u", span.first,
                         Min(span.first + span.count, size))
                : b_.Dim(Iterator::kReduction, "u", 0, size));
        at[axis] = ordered.dims.back().variable;
      }
      b_.Loop(ordered,
              [&](Buffers carried) { return update(buffers, at, carried); });
      return Values();
    });
  }

  Values IntoCopies(const Index& copies) {
    const Opcode op = *ExactOp();
    const ElementType element = operands_[0].element();
    std::vector<Index> shape = dims();
    shape.insert(shape.begin(), copies);
    LoopSpec loop = Frame();
    loop.outputs = {b_.Full(Type::Ranked(element, shape),
                            b_.Constant(*IdentityOf(op, element)))};
    const LoopDim copy = b_.Dim(Iterator::kParallel, "copy", 0, copies);
    const Index each = CeilDiv(update_dims()[ordered_axes_[0]], copies);
    const Values parts = InParts(
        loop, copy,
        [&](Buffers) {
          return Span{copy.variable * each, each};
        },
        {},
        [&](Buffers buffers, const std::vector<Index>& at, Buffers) {
          std::vector<Index> to = numbers_.OperandAt(at, Starts(buffers, at));
          to.insert(to.begin(), copy.variable);
          return UpdateAt(buffers, at, to);
        });
    return Combine(b_, op_.region(), operands_,
                   {ReduceWith(op, parts[0], {0})});
  }

  // Each part owns a range of the targets, and goes from the first stretch of
  // indices that reaches into it to the last. So a false promise that they are
  // sorted only costs time.
  Values ByRanges() {
    const Index& length = batch_[0];
    const Index stretches = CeilDiv(length, kStretch);
    const Value indices = Flatten(indices_);
    LoopSpec loop = Frame();
    for (const Opcode op : {Opcode::kMaximum, Opcode::kMinimum}) {
      const Value padded =
          Pad(indices, b_.Constant(*IdentityOf(op, indices.element())), {0},
              {stretches * kStretch - length});
      loop.inputs.push_back(
          ReduceWith(op, Reshape(padded, {stretches, kStretch}), {1}));
    }
    const int64_t axis = numbers_.indexed[0];
    const Index parts =
        Max(Min(FloorDiv(Updates(), kLeastCpuPart), kMostCpuParts / 2), 1);
    const LoopDim part = b_.Dim(Iterator::kParallel, "part", 0, parts);
    const Index owned = CeilDiv(dims()[axis], parts);
    const auto overlaps = [&](const Index& low, const Index& high) {
      return std::vector{high - part.variable * owned,
                         (part.variable + 1) * owned - 1 - low};
    };
    const auto span_of = [&](Buffers buffers) {
      const LoopDim s = b_.Dim(Iterator::kReduction, "s", 0, stretches);
      const ElementType type = CountingType(stretches);
      const Values found = b_.Loop(
          {.dims = {s},
           .initial_values = {b_.IndexValue(stretches, type),
                              b_.Constant(type, 0)}},
          [&](Buffers so_far) {
            const auto bound = [&](int i) {
              return ToClampedIndex(b_, b_.Load(buffers[i], {s.variable}), -1,
                                    dims()[axis]);
            };
            const Index high = bound(count_ + 1);
            const Value meets = AllHold(b_, overlaps(bound(count_ + 2), high));
            const Value here = b_.IndexValue(s.variable, type);
            const Value first = Select(meets, here, so_far[0]);
            return Values{Minimum(first, so_far[0]),
                          Select(meets, here + 1, so_far[1])};
          });
      const Index first = ToClampedIndex(b_, found[0], 0, stretches);
      const Index end = ToClampedIndex(b_, found[1], 0, stretches);
      return Span{first * kStretch, (end - first) * kStretch};
    };
    // A run of updates to one target passes its value on in a register.
    Values none;
    for (const Value x : operands_) none.push_back(b_.Constant(x.element(), 0));
    none.push_back(b_.Constant(CountingType(dims()[axis]), -2));
    const auto update = [&](Buffers buffers, const std::vector<Index>& at,
                            Buffers last) {
      const std::vector<Index> to = numbers_.OperandAt(at, Starts(buffers, at));
      const Value target = b_.IndexValue(to[axis], last.back().element());
      const Value goes_on = Eq(target, last.back());
      const Index starts_run =
          b_.ToIndex(Select(goes_on, b_.Constant(target.element(), -1), 0));
      std::vector<Index> where = overlaps(to[axis], to[axis]);
      where.push_back(starts_run);
      Values values = OldValues(buffers, to, where);
      for (int i = 0; i < count_; ++i)
        values[i] = Select(goes_on, last[i], values[i]);
      where.pop_back();
      values = Apply(buffers, at, values, to, where);
      values.push_back(target);
      return values;
    };
    return InParts(loop, part, span_of, none, update);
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
    return UpdateAt(buffers, at, numbers_.OperandAt(at, starts));
  }

  Values UpdateAt(Buffers buffers, const std::vector<Index>& at,
                  const std::vector<Index>& to) {
    Apply(buffers, at, OldValues(buffers, to, {}), to, {});
    return {};
  }

  Values OldValues(Buffers buffers, const std::vector<Index>& to,
                   const std::vector<Index>& where) {
    Values values;
    for (const Value result : buffers.last(count_))
      values.push_back(LoadInside(b_, result, to, where));
    return values;
  }

  // Stores and returns the new values.
  Values Apply(Buffers buffers, const std::vector<Index>& at,
               const Values& old_values, const std::vector<Index>& to,
               const std::vector<Index>& where) {
    Values updates;
    for (const Value update : buffers.subspan(1, count_))
      updates.push_back(LoadInside(b_, update, at));
    Values new_values = Combine(b_, op_.region(), old_values, updates);
    for (int i = 0; i < count_; ++i)
      StoreInside(b_, new_values[i], buffers.last(count_)[i], to, where);
    return new_values;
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

Replacement ExpandScatter(const Match& m, Builder& b, const Target& target) {
  return ScatterExpansion(m.root(), b).Run(target);
}

}  // namespace graft
