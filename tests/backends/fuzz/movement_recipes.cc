// Random ops that move elements: to fixed places, computed ones, or in order.

#include <algorithm>
#include <numeric>

#include "graft/ir/indexing_ops.h"
#include "graft/ir/reindex.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

Values Transposed(Generator& g, Value x) {
  return {Transpose(x, g.Permutation(x.rank()))};
}

Values Reversed(Generator& g, Value x) { return {Reverse(x, g.SomeAxes(x))}; }

Values Regrouped(Generator& g, Value x) {
  Dims dims = x.dims();
  const int d = g.Axis(x);
  const int factor = g.Pick({1, 2, 3, 4, 16});
  if (const std::optional<Index> rest = dims[d].DivideExactly(factor);
      rest && g.OneIn(2)) {
    dims[d] = *rest;
    dims.insert(dims.begin() + d + g.Below(2), factor);
  } else if (d > 0 && g.OneIn(3)) {
    std::swap(dims[d - 1], dims[d]);
  } else if (d > 0) {
    dims[d - 1] = dims[d - 1] * dims[d];
    dims.erase(dims.begin() + d);
  }
  return {Reshape(x, Shape(dims))};
}

Values Spread(Generator& g, Value x) {
  Dims dims = x.dims();
  const int axis = g.Axis(x) + g.Below(2);
  dims.insert(dims.begin() + axis, g.Size(g.Room(x.dims())));
  Axes axes(x.rank());
  for (int d = 0; d < x.rank(); ++d) axes[d] = d < axis ? d : d + 1;
  const Value spread = BroadcastInDim(x, Shape(dims), axes);
  return {g.OneIn(3) ? spread : RandomElementwise(g, spread)};
}

Values Sliced(Generator& g, Value x) {
  Dims start(x.rank());
  Dims limit = x.dims();
  Axes strides(x.rank(), 1);
  for (const int64_t d : g.SomeAxes(x)) {
    if (g.Least(limit[d]) > 0 && g.OneIn(2)) {
      // That this fits can't be proved, and so becomes a requirement.
      start[d] = g.Below(2);
      limit[d] = limit[d] - 1 + start[d];
    } else {
      start[d] = Min(g.Below(3), limit[d]);
      limit[d] = Max(limit[d] - g.Below(3), start[d]);
    }
    strides[d] = g.Pick({1, 1, 2, 3});
  }
  return {Slice(x, start, limit, strides)};
}

Values Padded(Generator& g, Value x) {
  Dims low(x.rank());
  Dims high(x.rank());
  Axes gaps(x.rank());
  for (const int64_t d : g.SomeAxes(x)) {
    const int64_t least = g.Least(x.dims()[d]);
    low[d] = g.Below(4) - (least >= 1 ? 1 : 0);
    high[d] = g.Below(4) - (least >= 2 ? 1 : 0);
    gaps[d] = g.Pick({0, 0, 0, 1, 2});
  }
  const Value fill =
      g.OneIn(5) ? Convert(g.counter(), x.element()) : g.Constant(x.element());
  return {Pad(x, fill, low, high, gaps)};
}

Values Joined(Generator& g, Value x) {
  const int axis = g.Axis(x);
  Values parts = {x};
  for (int more = 1 + g.Below(3); more > 0; --more) {
    Dims dims = x.dims();
    if (g.OneIn(2)) dims[axis] = g.Below(4);
    parts.insert(parts.begin() + g.Below(std::ssize(parts) + 1),
                 g.Partner(x.type().WithShape(Shape(dims))));
  }
  return {Concatenate(parts, axis)};
}

Values LookedUp(Generator& g, Value x) {
  const int d = g.Axis(x);
  const Index extent = x.dims()[d];
  const ClampedIndex index = {
      g.Positions(g.OneIn(3) ? Shape() : x.shape(), extent), -g.Below(2),
      extent + g.Below(2)};
  return {Reindex(x, g.Constant(x.element()), x.shape(), {index},
                  [&](auto position, auto indices) {
                    Source source = {{position.begin(), position.end()}};
                    source.at[d] = indices[0];
                    return source;
                  })};
}

Values AtComputedStart(Generator& g, Value x) {
  Dims sizes = x.dims();
  const Axes axes = g.SomeAxes(x);
  const Value start = g.Positions(Shape(), sizes[axes[0]]);
  std::vector<Operand> starts(x.rank(), g.b().Constant(start.element(), 0));
  for (const int64_t d : axes) {
    sizes[d] = Min(g.Pick({1, 1, 2, 5, 17}), sizes[d]);
    starts[d] = g.OneIn(5) ? g.Constant(start.element()) : start;
  }
  if (g.OneIn(3)) return {DynamicSlice(x, starts, sizes)};
  // An update that reads its own target is a hazard for writing in place.
  const Value update = g.OneIn(2)
                           ? Reverse(DynamicSlice(x, starts, sizes), axes)
                           : g.Partner(x.type().WithShape(Shape(sizes)));
  return {DynamicUpdateSlice(x, update, starts)};
}

// The dimension numbers of a gather or a scatter.
struct Slicing {
  Slicing(Generator& g, Value x) : sizes(x.dims()) {
    Dims kept;
    Index extent = 1;
    const Axes chosen = g.SomeAxes(x);
    for (int d = 0; d < x.rank(); ++d) {
      if (std::count(chosen.begin(), chosen.end(), d) > 0) {
        indexed.insert(g.OneIn(3) ? indexed.begin() : indexed.end(), d);
        extent = sizes[d];
        if (g.Least(extent) > 0 && !g.OneIn(3)) {
          collapsed.push_back(d);
          sizes[d] = 1;
        } else {
          kept.push_back(sizes[d] = Min(1 + g.Below(3), extent));
        }
      } else if (g.OneIn(g.has_batch() && d == 0 ? 1 : 3)) {
        batching.push_back(d);
        slices.push_back(std::exchange(sizes[d], 1));
      } else {
        kept.push_back(sizes[d]);
      }
    }
    indices_batching.resize(batching.size());
    std::iota(indices_batching.begin(), indices_batching.end(), 0);
    for (int more = g.Pick({0, 1, 1, 1, 2}); more > 0; --more) {
      Dims all = slices;
      all.insert(all.end(), kept.begin(), kept.end());
      slices.push_back(g.Size(g.Room(all)));
    }
    Dims dims = slices;
    vector_dim = std::ssize(dims);
    if (indexed.size() > 1 || g.OneIn(2)) dims.emplace_back(indexed.size());
    indices = g.Positions(Shape(dims), extent);
    for (const Index& size : kept) {
      const int64_t first = window.empty() ? 0 : window.back() + 1;
      const int64_t last = std::ssize(slices);
      window.push_back(g.OneIn(4) ? first + g.Below(last - first + 1) : last);
      slices.insert(slices.begin() + window.back(), size);
    }
  }

  Dims sizes;
  Dims slices;
  Axes window, collapsed, batching, indices_batching, indexed;
  int64_t vector_dim = 0;
  Value indices;
};

Values Gathered(Generator& g, Value x) {
  const Slicing s(g, x);
  return {Gather(x, s.indices,
                 {{"offset_dims", s.window},
                  {"collapsed_slice_dims", s.collapsed},
                  {"operand_batching_dims", s.batching},
                  {"start_indices_batching_dims", s.indices_batching},
                  {"start_index_map", s.indexed},
                  {"index_vector_dim", s.vector_dim},
                  {"slice_sizes", s.sizes}})};
}

// Updates apply in order, so any combiner will do.
Values Scattered(Generator& g, Value x) {
  const Slicing s(g, x);
  Values inputs = {g.As(kReals | kBools, x)};
  if (g.OneIn(5)) inputs.push_back(g.Partner({g.Element(kReals), x.shape()}));
  Values updates;
  for (const Value input : inputs)
    updates.push_back(g.Partner(Type::Ranked(input.element(), s.slices)));
  return Scatter(inputs, s.indices, updates,
                 {{"update_window_dims", s.window},
                  {"inserted_window_dims", s.collapsed},
                  {"input_batching_dims", s.batching},
                  {"scatter_indices_batching_dims", s.indices_batching},
                  {"scatter_dims_to_operand_dims", s.indexed},
                  {"index_vector_dim", s.vector_dim}},
                 [&](Arguments v) {
                   Values next;
                   for (size_t i = 0; i < inputs.size(); ++i) {
                     const Value update = v[inputs.size() + i];
                     const int kind = g.Below(5);
                     next.push_back(kind == 0   ? update
                                    : kind == 1 ? Maximum(v[i], update)
                                    : kind == 2 ? v[i] + v[i] + update
                                                : v[i] + update);
                   }
                   return next;
                 });
}

Values Sorted(Generator& g, Value x) {
  x = g.As(kReals | kBools, x);
  const int axis = g.Axis(x);
  if (g.OneIn(2)) return {g.OneIn(2) ? Sort(x, axis) : Argsort(x, axis)};
  const Value second = g.Partner({g.Element(kIntegers), x.shape()});
  return SortBy({Generator::WithoutNan(x), second}, axis, [&](Arguments v) {
    if (g.OneIn(2)) return Gt(v[0], v[1]);
    return Lt(v[0], v[1]) | (Eq(v[0], v[1]) & Lt(v[2] & 3, v[3] & 3));
  });
}

Values Top(Generator& g, Value x) {
  const Index k = Min(g.Pick({0, 1, 1, 2, 3, 5, 16, 17}), x.dims().back());
  const Largest top = TopK(Generator::WithoutNan(g.As(kReals, x)), k);
  return {top.positions, top.values};
}

}  // namespace

std::vector<Recipe> MovementRecipes() {
  return {{6, Transposed}, {3, Reversed},        {5, Regrouped}, {5, Spread},
          {4, Sliced},     {4, Padded},          {4, Joined},    {2, LookedUp},
          {3, Gathered},   {4, AtComputedStart}, {4, Scattered}, {2, Sorted},
          {1, Top}};
}

}  // namespace graft::fuzz
