// A reduce_window is a reduce of a reindex, so no window is ever stored. A
// select_and_scatter notes each window's choice; then each element of the
// result looks for itself among the choices of the windows that hold it.

#include <utility>

#include "graft/ir/cloner.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/scalar_regions.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

Source SourceOf(absl::Span<const WindowAxis> axes,
                absl::Span<const Index> window,
                absl::Span<const Index> within) {
  Source source;
  for (size_t d = 0; d < axes.size(); ++d) {
    const WindowAxis& axis = axes[d];
    const Index dilated =
        window[d] * axis.stride + within[d] * axis.dilation - axis.low;
    source.at.push_back(FloorDiv(dilated, axis.base_dilation));
    if (axis.base_dilation > 1) {
      source.where.push_back(-Mod(dilated, axis.base_dilation));
    }
  }
  return source;
}

std::vector<Index> SizesOf(absl::Span<const WindowAxis> axes) {
  std::vector<Index> sizes;
  for (const WindowAxis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

// Counts the places in a window from 1, which leaves 0 for no place.
Value PlaceNumber(Builder& b, absl::Span<const Index> within,
                  absl::Span<const Index> sizes) {
  return b.IndexValue(Linearize(within, sizes) + 1,
                      CountingType(Product(sizes)));
}

// The PlaceNumber of the element that each window selects.
Value Choices(const Op& op, absl::Span<const WindowAxis> axes, Builder& b) {
  const Value x = op.operand(0);
  const std::vector<Index> sizes = SizesOf(axes);
  const Type type =
      op.operand(1).type().WithElement(CountingType(Product(sizes)));
  const LoopSpec windows = {DimsOver(b, Iterator::kParallel, "w", type.dims()),
                            {x},
                            {UninitializedTensor(b, type)}};
  return b.Loop(windows, [&](Buffers buffers) {
    const std::vector<Index> window = VariablesOf(windows.dims);
    const LoopSpec places = {
        .dims = DimsOver(b, Iterator::kReduction, "k", sizes),
        .initial_values = {b.Constant(x.element(), 0),
                           b.Constant(type.element, 0)}};
    const Values chosen = b.Loop(places, [&](Buffers kept) {
      const std::vector<Index> within = VariablesOf(places.dims);
      const std::vector<Index> at = SourceOf(axes, window, within).at;
      const Value next = LoadInside(b, buffers[0], at);
      const Value keeps = Combine(b, op.region(0), {kept[0]}, {next})[0];
      const Value takes =
          AllHold(b, BoundsOf(at, x.dims())) & (Eq(kept[1], 0) | Not(keeps));
      return Values{Select(takes, next, kept[0]),
                    Select(takes, PlaceNumber(b, within, sizes), kept[1])};
    });
    b.Store(chosen[1], buffers[1], window);
    return Values();
  })[0];
}

}  // namespace

Replacement ExpandReduceWindow(const Match& m, Builder& b) {
  const Op& op = m.root();
  const std::vector<WindowAxis> axes = WindowAxes(op.attributes());
  std::vector<Index> dims = op.result().dims();
  std::vector<int64_t> reduced;
  for (const WindowAxis& axis : axes) {
    if (axis.size == 1) continue;
    reduced.push_back(std::ssize(dims));
    dims.push_back(axis.size);
  }
  const auto source = [&](absl::Span<const Index> position, auto) {
    std::vector<Index> within;
    size_t next = axes.size();
    for (const WindowAxis& axis : axes) {
      within.push_back(axis.size == 1 ? 0 : position[next++]);
    }
    return SourceOf(axes, position, within);
  };
  OpSpec reduce = {Opcode::kReduce, op.operands(), {{"dimensions", reduced}}};
  for (int i = 0; i < op.num_results(); ++i) {
    reduce.operands[i] =
        Reindex(op.operand(i), op.operand(op.num_results() + i), Shape(dims),
                {}, source);
  }
  reduce.regions.push_back(Cloner(b).CloneRegion(op.region()));
  const Op* made = b.Create(std::move(reduce));
  if (made == nullptr) return b.status();
  return made->results();
}

Replacement ExpandSelectAndScatter(const Match& m, Builder& b) {
  const Op& op = m.root();
  const std::vector<WindowAxis> axes = WindowAxes(op.attributes());
  const std::vector<Index>& counts = op.operand(1).dims();
  const LoopSpec elements = {
      DimsOver(b, Iterator::kParallel, "i", op.result().dims()),
      {Choices(op, axes, b), op.operand(1), op.operand(2)},
      {UninitializedTensor(b, op.result().type())}};
  return b.Loop(elements, [&](Buffers buffers) {
    const std::vector<Index> at = VariablesOf(elements.dims);
    LoopSpec holders = {.initial_values = {b.Load(buffers[2], {})}};
    std::vector<Index> window;
    std::vector<Index> within;
    for (size_t d = 0; d < axes.size(); ++d) {
      const Index padded = at[d] + axes[d].low;
      const int64_t stride = axes[d].stride;
      holders.dims.push_back(
          b.Dim(Iterator::kReduction, "w", 0,
                Min(CeilDiv(axes[d].size, stride), counts[d])));
      window.push_back(Max(FloorDiv(padded - axes[d].size, stride) + 1, 0) +
                       holders.dims[d].variable);
      within.push_back(padded - window[d] * stride);
    }
    const Values total = b.Loop(holders, [&](Buffers so_far) {
      const Value choice = LoadInside(b, buffers[0], window, within);
      const Value is_chosen =
          Ne(choice, 0) & Eq(choice, PlaceNumber(b, within, SizesOf(axes)));
      const Value next = Combine(b, op.region(1), so_far,
                                 {LoadInside(b, buffers[1], window)})[0];
      return Values{Select(is_chosen, next, so_far[0])};
    });
    b.Store(total[0], buffers[3], at);
    return Values();
  });
}

}  // namespace graft
