// Gather, scatter, dynamic slices, windows and sorting, an element at a time.

#include <algorithm>
#include <limits>
#include <optional>

#include "graft/ir/axes.h"
#include "graft/ir/interpreter/elementwise.h"
#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/movement.h"
#include "graft/ir/interpreter/reduction.h"

namespace graft::interpreter {
namespace {

using Visitor = absl::FunctionRef<absl::Status(const Ints& at, int64_t offset)>;

// In row-major order, until the first error.
absl::Status ForEachPosition(const Ints& dims, Visitor visit) {
  if (std::count(dims.begin(), dims.end(), 0) > 0) return absl::OkStatus();
  Ints at(dims.size());
  for (int64_t offset = 0;; ++offset) {
    GRAFT_RETURN_IF_ERROR(visit(at, offset));
    size_t axis = at.size();
    while (axis > 0 && ++at[axis - 1] == dims[axis - 1]) at[--axis] = 0;
    if (axis == 0) return absl::OkStatus();
  }
}

// Element `at` of the result is x[source(at)], or `fill` if there is none.
absl::StatusOr<Tensor> Picked(const Tensor& x, const Tensor& fill,
                              const Ints& dims,
                              absl::FunctionRef<Ints(const Ints& at)> source) {
  GRAFT_ASSIGN_OR_RETURN(Tensor result, Filled(fill, dims));
  GRAFT_RETURN_IF_ERROR(ForEachPosition(dims, [&](const Ints& at, int64_t i) {
    if (const auto from = OffsetIn(x, source(at))) {
      CopyElement(x, *from, result, i);
    }
    return absl::OkStatus();
  }));
  return result;
}

Tensor ZeroLike(const Tensor& x) {
  return Tensor::IntegerScalar(x.element(), 0);
}

Datum ElementOf(const Tensor& x, int64_t offset) {
  Datum scalar{ZeroLike(x)};
  CopyElement(x, offset, scalar.tensor, 0);
  return scalar;
}

Ints Selected(const Ints& values, const Ints& axes) {
  Ints selected;
  for (const int64_t axis : axes) selected.push_back(values[axis]);
  return selected;
}

int64_t Clamped(absl::int128 value, int64_t least, int64_t most) {
  return static_cast<int64_t>(std::clamp<absl::int128>(value, least, most));
}

absl::StatusOr<bool> Compares(const Block& comparator, const Data& arguments,
                              Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Data result, frame.Run(comparator, arguments));
  return result[0].tensor.GetInteger(0) != 0;
}

// ---- Slices, gather and scatter.

// `at`, moved by the op's last operands as far as keeps the slice inside.
Ints AtStarts(const Op& op, const Frame& frame, const Ints& sizes, Ints at) {
  const Tensor& x = frame.Operand(op);
  for (int d = 0; d < x.rank(); ++d) {
    const Tensor& start = frame.Operand(op, op.num_operands() - x.rank() + d);
    at[d] += Clamped(start.GetInteger(0), 0, x.dims()[d] - sizes[d]);
  }
  return at;
}

// The operand's coordinates for the element `at` of the slices. A start is
// clamped by the `sizes` of the slices, if they are given.
Ints OperandPosition(const SliceNumbers& numbers, const Tensor& operand,
                     const Tensor& indices, const Ints& at, const Ints* sizes) {
  constexpr int64_t kFar = std::numeric_limits<int64_t>::max() / 2;
  Ints in_indices =
      Selected(at, AxesBut(static_cast<int>(at.size()), numbers.window));
  const bool has_vectors = numbers.index_vector_dim < indices.rank();
  if (has_vectors) {
    in_indices.insert(in_indices.begin() + numbers.index_vector_dim, 0);
  }
  Ints position(operand.rank());
  for (int64_t i = 0; i < std::ssize(numbers.indexed); ++i) {
    if (has_vectors) in_indices[numbers.index_vector_dim] = i;
    const absl::int128 start =
        indices.GetInteger(*OffsetIn(indices, in_indices));
    const int64_t d = numbers.indexed[i];
    position[d] = sizes ? Clamped(start, 0, operand.dims()[d] - (*sizes)[d])
                        : Clamped(start, -kFar, kFar);
  }
  for (size_t i = 0; i < numbers.operand_batching.size(); ++i) {
    position[numbers.operand_batching[i]] =
        in_indices[numbers.indices_batching[i]];
  }
  const Ints window = numbers.OperandWindow(operand.rank());
  for (size_t i = 0; i < window.size(); ++i) {
    position[window[i]] += at[numbers.window[i]];
  }
  return position;
}

// Combines element `from` of the updates into element `to` of the results.
absl::Status Update(const Block& combiner, const Data& results, int64_t to,
                    const Data& updates, int64_t from, Frame& frame) {
  Data scalars;
  for (const Datum& x : results) scalars.push_back(ElementOf(x.tensor, to));
  for (const Datum& x : updates) scalars.push_back(ElementOf(x.tensor, from));
  GRAFT_ASSIGN_OR_RETURN(scalars, frame.Run(combiner, scalars));
  for (size_t i = 0; i < results.size(); ++i) {
    CopyElement(scalars[i].tensor, 0, results[i].tensor, to);
  }
  return absl::OkStatus();
}

// ---- Windows.

struct Windows {
  static absl::StatusOr<Windows> Of(const Op& op, const Frame& frame) {
    Windows windows{WindowAxes(op.attributes())};
    for (const WindowAxis& axis : windows.axes) {
      GRAFT_ASSIGN_OR_RETURN(windows.sizes.emplace_back(),
                             frame.Evaluate(axis.size));
      GRAFT_ASSIGN_OR_RETURN(windows.low.emplace_back(),
                             frame.Evaluate(axis.low));
    }
    return windows;
  }

  // The input's coordinates, out of bounds for padding and dilation holes.
  Ints Source(const Ints& window, const Ints& within) const {
    Ints at(axes.size());
    for (size_t d = 0; d < at.size(); ++d) {
      const absl::int128 dilated = absl::int128(window[d]) * axes[d].stride +
                                   absl::int128(within[d]) * axes[d].dilation -
                                   low[d];
      at[d] = dilated % axes[d].base_dilation != 0
                  ? -1
                  : Clamped(dilated / axes[d].base_dilation, -1,
                            std::numeric_limits<int64_t>::max());
    }
    return at;
  }

  std::vector<WindowAxis> axes;
  Ints sizes = {};
  Ints low = {};
};

// The offset of the element that `select` keeps, unless all is padding.
absl::StatusOr<std::optional<int64_t>> SelectInWindow(const Op& op,
                                                      const Windows& windows,
                                                      const Ints& window,
                                                      Frame& frame) {
  const Tensor x = frame.Operand(op);
  std::optional<int64_t> kept;
  const auto consider = [&](const Ints& within, int64_t) -> absl::Status {
    const auto next = OffsetIn(x, windows.Source(window, within));
    if (!kept) kept = next;
    if (!next || next == kept) return absl::OkStatus();
    GRAFT_ASSIGN_OR_RETURN(
        const bool keeps,
        Compares(op.region(0), {ElementOf(x, *kept), ElementOf(x, *next)},
                 frame));
    if (!keeps) kept = next;
    return absl::OkStatus();
  };
  GRAFT_RETURN_IF_ERROR(ForEachPosition(windows.sizes, consider));
  return kept;
}

// ---- Sorting.

// A merge sort, as std::stable_sort can't be given an inconsistent order.
void SortStably(Ints& items, absl::FunctionRef<bool(int64_t, int64_t)> less) {
  if (items.size() < 2) return;
  const auto middle = items.begin() + std::ssize(items) / 2;
  Ints left(items.begin(), middle);
  Ints right(middle, items.end());
  SortStably(left, less);
  SortStably(right, less);
  size_t l = 0;
  size_t r = 0;
  for (int64_t& item : items) {
    // Asking both ways keeps ties in order under <= too.
    const bool from_right =
        l == left.size() || (r < right.size() && less(right[r], left[l]) &&
                             !less(left[l], right[r]));
    item = from_right ? right[r++] : left[l++];
  }
}

// Visits the offsets of each line of x along `axis`.
absl::Status ForEachLine(const Tensor& x, int64_t axis,
                         absl::FunctionRef<absl::Status(const Ints&)> visit) {
  if (x.size() == 0) return absl::OkStatus();
  Ints lines = x.dims();
  lines[axis] = 1;
  return ForEachPosition(lines, [&](Ints at, int64_t) {
    Ints offsets;
    for (; at[axis] < x.dims()[axis]; ++at[axis]) {
      offsets.push_back(*OffsetIn(x, at));
    }
    return visit(offsets);
  });
}

absl::StatusOr<Data> WritableCopies(const Data& data) {
  Data copies(data.size());
  for (size_t i = 0; i < data.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(copies[i].tensor,
                           Tensor::CopyOf(data[i].tensor.view()));
  }
  return copies;
}

}  // namespace

namespace run {

absl::Status DynamicSlice(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints sizes, frame.ResultDims(op));
  return frame.Yield(op, Picked(x, ZeroLike(x), sizes, [&](const Ints& at) {
                       return AtStarts(op, frame, sizes, at);
                     }));
}

absl::Status DynamicUpdateSlice(const Op& op, Frame& frame) {
  const Tensor& update = frame.Operand(op, 1);
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::CopyOf(frame.Operand(op).view()));
  GRAFT_RETURN_IF_ERROR(
      ForEachPosition(update.dims(), [&](const Ints& at, int64_t i) {
        const Ints to = AtStarts(op, frame, update.dims(), at);
        CopyElement(update, i, result, *OffsetIn(result, to));
        return absl::OkStatus();
      }));
  return frame.Yield(op, std::move(result));
}

absl::Status Gather(const Op& op, Frame& frame) {
  const SliceNumbers numbers(SliceNumbers::kGather, op.attributes());
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(
      const Ints sizes,
      frame.Evaluate(op.attributes().GetIndexes("slice_sizes")));
  return frame.Yield(op, Picked(x, ZeroLike(x), dims, [&](const Ints& at) {
                       return OperandPosition(numbers, x, frame.Operand(op, 1),
                                              at, &sizes);
                     }));
}

absl::Status Scatter(const Op& op, Frame& frame) {
  const SliceNumbers numbers(SliceNumbers::kScatter, op.attributes());
  const absl::Span<const Value> operands = op.operands();
  const int count = op.num_results();
  GRAFT_ASSIGN_OR_RETURN(Data results,
                         WritableCopies(frame[operands.first(count)]));
  const Tensor indices = frame.Operand(op, count);
  const Data updates = frame[operands.last(count)];
  const Tensor& shaped = updates[0].tensor;
  Ints order = AxesBut(shaped.rank(), numbers.window);
  order.insert(order.end(), numbers.window.begin(), numbers.window.end());
  const auto apply = [&](const Ints& in_order, int64_t) {
    Ints at(order.size());
    for (size_t i = 0; i < at.size(); ++i) at[order[i]] = in_order[i];
    const Tensor& x = results[0].tensor;
    const auto to =
        OffsetIn(x, OperandPosition(numbers, x, indices, at, nullptr));
    if (!to) return absl::OkStatus();
    return Update(op.region(), results, *to, updates, *OffsetIn(shaped, at),
                  frame);
  };
  GRAFT_RETURN_IF_ERROR(ForEachPosition(Selected(shaped.dims(), order), apply));
  return frame.Yield(op, std::move(results));
}

absl::Status ReduceWindow(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Windows windows, Windows::Of(op, frame));
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.Evaluate(op.result().dims()));
  const int count = op.num_results();
  Data first(count);
  for (int i = 0; i < count; ++i) {
    GRAFT_ASSIGN_OR_RETURN(first[i].tensor,
                           Filled(frame.Operand(op, count + i), dims));
  }
  if (first[0].tensor.size() == 0) return frame.Yield(op, std::move(first));
  // Short windows fold in order, and long ones in runs of this length.
  constexpr int64_t kRunLength = 128;
  const Combiner combiner(op.region(), frame);
  Accumulator accumulator(op.region(), frame);
  Data run;
  const auto add = [&](const Ints& within, int64_t place) -> absl::Status {
    Data elements(count);
    for (int i = 0; i < count; ++i) {
      GRAFT_ASSIGN_OR_RETURN(
          elements[i].tensor,
          Picked(frame.Operand(op, i), frame.Operand(op, count + i), dims,
                 [&](const Ints& at) { return windows.Source(at, within); }));
    }
    GRAFT_ASSIGN_OR_RETURN(elements, combiner.Widen(std::move(elements)));
    if (place % kRunLength != 0) {
      GRAFT_ASSIGN_OR_RETURN(run, combiner.Combine(run, elements));
      return absl::OkStatus();
    }
    run.swap(elements);
    return place == 0 ? absl::OkStatus() : accumulator.Add(std::move(elements));
  };
  GRAFT_RETURN_IF_ERROR(ForEachPosition(windows.sizes, add));
  GRAFT_RETURN_IF_ERROR(accumulator.Add(std::move(run)));
  return frame.Yield(op, accumulator.Finish(std::move(first)));
}

absl::Status SelectAndScatter(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Windows windows, Windows::Of(op, frame));
  const Data source = {frame[op.operand(1)]};
  Data result(1);
  GRAFT_ASSIGN_OR_RETURN(
      result[0].tensor, Filled(frame.Operand(op, 2), frame.Operand(op).dims()));
  const auto apply = [&](const Ints& window, int64_t from) -> absl::Status {
    GRAFT_ASSIGN_OR_RETURN(const std::optional<int64_t> to,
                           SelectInWindow(op, windows, window, frame));
    if (!to) return absl::OkStatus();
    return Update(op.region(1), result, *to, source, from, frame);
  };
  GRAFT_RETURN_IF_ERROR(ForEachPosition(source[0].tensor.dims(), apply));
  return frame.Yield(op, std::move(result));
}

absl::Status Sort(const Op& op, Frame& frame) {
  const Data inputs = frame[op.operands()];
  GRAFT_ASSIGN_OR_RETURN(Data results, WritableCopies(inputs));
  absl::Status status;
  const auto less = [&](int64_t a, int64_t b) {
    if (!status.ok()) return false;
    Data pairs;
    for (const Datum& x : inputs) {
      pairs.push_back(ElementOf(x.tensor, a));
      pairs.push_back(ElementOf(x.tensor, b));
    }
    const absl::StatusOr<bool> holds = Compares(op.region(), pairs, frame);
    status = holds.status();
    return holds.value_or(false);
  };
  const auto sort_line = [&](const Ints& offsets) {
    Ints sorted = offsets;
    SortStably(sorted, less);
    for (size_t r = 0; r < results.size(); ++r) {
      for (size_t i = 0; i < sorted.size(); ++i) {
        CopyElement(inputs[r].tensor, sorted[i], results[r].tensor, offsets[i]);
      }
    }
    return status;
  };
  const Tensor& x = inputs[0].tensor;
  const int64_t axis = op.attributes().GetInt("dimension");
  GRAFT_RETURN_IF_ERROR(
      ForEachLine(x, axis < 0 ? axis + x.rank() : axis, sort_line));
  return frame.Yield(op, std::move(results));
}

absl::Status TopK(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(x.element(), dims));
  GRAFT_ASSIGN_OR_RETURN(Tensor positions,
                         Tensor::Allocate(ElementType::kI32, dims));
  GRAFT_ASSIGN_OR_RETURN(const Tensor keys, TotalOrderKeys(x));
  int64_t next = 0;
  GRAFT_RETURN_IF_ERROR(ForEachLine(x, x.rank() - 1, [&](const Ints& offsets) {
    Ints sorted = offsets;
    SortStably(sorted, [&](int64_t a, int64_t b) {
      return keys.GetInteger(a) > keys.GetInteger(b);
    });
    for (int64_t i = 0; i < dims.back(); ++i, ++next) {
      CopyElement(x, sorted[i], values, next);
      positions.SetInteger(next, sorted[i] - offsets[0]);
    }
    return absl::OkStatus();
  }));
  return frame.Yield(op, Data{{values}, {positions}});
}

}  // namespace run
}  // namespace graft::interpreter
