#include "graft/ir/indexing_ops.h"

#include <limits>
#include <utility>

#include "graft/ir/axes.h"
#include "graft/ir/building.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

using internal::CombinerRegion;
using internal::InitialValue;
using internal::MakeResults;

using Values = std::vector<Value>;
using Arguments = absl::Span<const Value>;

// Null, with an error in the builder, if x has no such axis.
Builder* BuilderAlong(const Operand& x, int& axis, absl::string_view name) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return nullptr;
  const int rank = x.value.rank();
  if (axis < -rank || axis >= rank) {
    b->Fail(
        Invalid(name, ": ", x.value.type().ToString(), " has no axis ", axis));
    return nullptr;
  }
  if (axis < 0) axis += rank;
  return b;
}

std::unique_ptr<Block> ComparatorRegion(Builder& b, Arguments values,
                                        Comparator body) {
  std::vector<Type> types;
  for (const Value value : values) {
    types.insert(types.end(), 2, Type::Scalar(value.element()));
  }
  return b.Region(types, [&](Arguments pairs) { return Values{body(pairs)}; });
}

Value AtStarts(Builder& b, OpSpec spec, absl::Span<const Operand> starts) {
  for (const Operand& start : starts) {
    spec.operands.push_back(b.Constant(ElementType::kI64, start));
  }
  return b.Make(std::move(spec));
}

// The dimension numbers of indices that pick whole slices along one axis.
Attributes PicksAlong(const SliceNumbers::Names& names, Value x, Value indices,
                      int axis) {
  std::vector<int64_t> window = AxesBut(x.rank(), {axis});
  for (int64_t& d : window) d += d > axis ? indices.rank() - 1 : 0;
  return {{names.window, std::move(window)},
          {names.collapsed, std::vector<int64_t>{axis}},
          {names.indexed, std::vector<int64_t>{axis}},
          {"index_vector_dim", indices.rank()}};
}

Value ScatterAlong(const Operand& x, Value indices, const Operand& updates,
                   int axis, RegionBody combiner) {
  Builder* b = BuilderAlong(x, axis, "scatter");
  if (b == nullptr) return {};
  std::vector<Index> dims = x.value.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.dims().begin(),
              indices.dims().end());
  const Value all = BroadcastTo(b->Constant(x.value.element(), updates),
                                Shape(std::move(dims)));
  return Scatter({x.value}, indices, {all},
                 PicksAlong(SliceNumbers::kScatter, x.value, indices, axis),
                 combiner, x.caller)[0];
}

Attributes AttributesOf(const Window& window) {
  Attributes attributes = {{"window_dimensions", window.sizes},
                           {"window_strides", window.strides},
                           {"padding", window.padding}};
  if (!window.dilations.empty()) {
    attributes.Set("window_dilations", window.dilations);
  }
  if (!window.base_dilations.empty()) {
    attributes.Set("base_dilations", window.base_dilations);
  }
  return attributes;
}

// Total order is NumPy's, once there is only one zero and one NaN.
Value Ascending(Arguments pair) {
  if (!IsFloat(pair[0].element())) return Lt(pair[0], pair[1]);
  Values keys;
  for (const Value x : pair.first(2)) {
    const Value unsigned_zero = Select(Eq(x, 0), 0, x);
    keys.push_back(Select(Ne(x, x), std::numeric_limits<double>::quiet_NaN(),
                          unsigned_zero));
  }
  Builder* b = BuilderOf(keys[1]);
  if (b == nullptr) return {};
  return b->Make(
      {Opcode::kCompare,
       keys,
       {{"comparison_direction", "LT"}, {"compare_type", "TOTALORDER"}}});
}

}  // namespace

Value DynamicSlice(const Operand& x, absl::Span<const Operand> starts,
                   std::vector<Index> sizes) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  return AtStarts(
      *b,
      {Opcode::kDynamicSlice, {x.value}, {{"slice_sizes", std::move(sizes)}}},
      starts);
}

Value DynamicUpdateSlice(const Operand& x, Value update,
                         absl::Span<const Operand> starts) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  return AtStarts(*b, {Opcode::kDynamicUpdateSlice, {x.value, update}}, starts);
}

Value Take(const Operand& x, Value indices, int axis) {
  if (BuilderAlong(x, axis, "take") == nullptr) return {};
  Attributes attributes =
      PicksAlong(SliceNumbers::kGather, x.value, indices, axis);
  std::vector<Index> sizes = x.value.dims();
  sizes[axis] = 1;
  attributes.Set("slice_sizes", std::move(sizes));
  return Gather(x, indices, std::move(attributes));
}

Value Put(const Operand& x, Value indices, const Operand& updates, int axis) {
  return ScatterAlong(x, indices, updates, axis,
                      [](Arguments pair) { return Values{pair[1]}; });
}

Value AddAt(const Operand& x, Value indices, const Operand& updates, int axis) {
  return ScatterAlong(x, indices, updates, axis,
                      [](Arguments pair) { return Values{pair[0] + pair[1]}; });
}

Value Gather(const Operand& x, Value indices, Attributes attributes) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  return b->Make({Opcode::kGather, {x.value, indices}, std::move(attributes)});
}

Values Scatter(const Values& inputs, Value indices, Arguments updates,
               Attributes attributes, RegionBody combiner, Caller caller) {
  Builder* b = BuilderOf({indices, caller});
  if (b == nullptr) return Values(inputs.size());
  OpSpec spec = {Opcode::kScatter, inputs, std::move(attributes)};
  spec.operands.push_back(indices);
  spec.operands.insert(spec.operands.end(), updates.begin(), updates.end());
  spec.regions.push_back(CombinerRegion(*b, inputs, combiner));
  return MakeResults(*b, std::move(spec), inputs.size());
}

Values ReduceWindow(Values inputs, Arguments initial_values,
                    const Window& window, RegionBody combiner, Caller caller) {
  Builder* b = inputs.empty() ? nullptr : BuilderOf({inputs[0], caller});
  if (b == nullptr) return Values(inputs.size());
  OpSpec spec = {Opcode::kReduceWindow, inputs, AttributesOf(window)};
  spec.operands.insert(spec.operands.end(), initial_values.begin(),
                       initial_values.end());
  spec.regions.push_back(CombinerRegion(*b, inputs, combiner));
  return MakeResults(*b, std::move(spec), inputs.size());
}

Value ReduceWindowWith(Opcode combiner, const Operand& x,
                       const Window& window) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  const Value initial =
      InitialValue(*b, Opcode::kReduceWindow, combiner, x.value.element());
  return ReduceWindow(
      {x.value}, {initial}, window,
      [&](Arguments pair) {
        return Values{b->Make({combiner, {pair[0], pair[1]}})};
      },
      x.caller)[0];
}

Value SelectAndScatter(const Operand& x, Value source, const Operand& initial,
                       const Window& window, Comparator select,
                       RegionBody combiner) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  OpSpec spec = {Opcode::kSelectAndScatter,
                 {x.value, source, b->Constant(source.element(), initial)},
                 AttributesOf(window)};
  spec.regions.push_back(ComparatorRegion(*b, {x.value}, select));
  spec.regions.push_back(CombinerRegion(*b, {source}, combiner));
  return b->Make(std::move(spec));
}

Value Cumulative(Opcode combiner, const Operand& x, int axis) {
  if (BuilderAlong(x, axis, "reduce_window") == nullptr) return {};
  const size_t rank = x.value.rank();
  Window window = {.sizes = std::vector<Index>(rank, 1),
                   .padding = std::vector<Index>(2 * rank)};
  window.sizes[axis] = x.value.dims()[axis];
  window.padding[size_t{2} * axis] = window.sizes[axis] - 1;
  return ReduceWindowWith(combiner, x, window);
}

Value Cumsum(const Operand& x, int axis) {
  return Cumulative(Opcode::kAdd, x, axis);
}

Values SortBy(Values inputs, int axis, Comparator less, Caller caller) {
  Builder* b = inputs.empty() ? nullptr : BuilderOf({inputs[0], caller});
  if (b == nullptr) return Values(inputs.size());
  OpSpec spec = {Opcode::kSort, inputs, {{"dimension", axis}}};
  spec.regions.push_back(ComparatorRegion(*b, inputs, less));
  return MakeResults(*b, std::move(spec), inputs.size());
}

Value Sort(const Operand& x, int axis) {
  return SortBy({x.value}, axis, Ascending, x.caller)[0];
}

Value Argsort(const Operand& x, int axis) {
  Builder* b = BuilderAlong(x, axis, "argsort");
  if (b == nullptr) return {};
  const Value positions =
      b->Iota({ElementType::kI32, x.value.shape()}, axis, x.caller);
  return SortBy({x.value, positions}, axis, Ascending, x.caller)[1];
}

Largest TopK(const Operand& x, const Index& k) {
  Builder* b = BuilderOf(x);
  if (b == nullptr) return {};
  const Values results =
      MakeResults(*b, {Opcode::kTopK, {x.value}, {{"k", k}}}, 2);
  return {results[0], results[1]};
}

}  // namespace graft
