#include "graft/ir/tensor_ops.h"

#include <numeric>
#include <utility>

#include "graft/ir/building.h"
#include "graft/ir/status.h"

namespace graft {

Builder* BuilderOf(const Operand& operand) {
  if (!operand.value) return nullptr;
  Builder* builder = operand.value.block()->function().builder();
  return builder != nullptr ? &builder->At(operand.caller) : nullptr;
}

namespace {

using internal::CombinerRegion;
using internal::InitialValue;
using internal::MakeResults;
using internal::MakeUnary;

Value Apply(Opcode opcode, absl::Span<const Operand> operands,
            Attributes attributes = {}) {
  for (const Operand& operand : operands) {
    if (Builder* builder = BuilderOf(operand))
      return builder->Elementwise(opcode, operands, std::move(attributes));
  }
  return {};
}

Value Compare(const Operand& a, const Operand& b, const char* direction) {
  return Apply(Opcode::kCompare, {a, b}, {{"comparison_direction", direction}});
}

void CountFromStart(std::vector<int64_t>& axes, int rank) {
  for (int64_t& axis : axes) {
    if (axis < 0 && axis >= -rank) axis += rank;
  }
}

}  // namespace

#define GRAFT_ARGUMENTS_1 a
#define GRAFT_ARGUMENTS_2 a, b
#define GRAFT_ARGUMENTS_3 a, b, c
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, ...)         \
  Value Name(GRAFT_PARAMETERS_##arity) {                      \
    return Apply(Opcode::k##Name, {GRAFT_ARGUMENTS_##arity}); \
  }
#include "graft/ir/elementwise_ops.inc"
#undef GRAFT_ELEMENTWISE

Value operator+(const Operand& a, const Operand& b) { return Add(a, b); }
Value operator-(const Operand& a, const Operand& b) { return Subtract(a, b); }
Value operator*(const Operand& a, const Operand& b) { return Multiply(a, b); }
Value operator/(const Operand& a, const Operand& b) { return Divide(a, b); }
Value operator%(const Operand& a, const Operand& b) { return Remainder(a, b); }
Value operator&(const Operand& a, const Operand& b) { return And(a, b); }
Value operator|(const Operand& a, const Operand& b) { return Or(a, b); }
Value operator^(const Operand& a, const Operand& b) { return Xor(a, b); }
Value operator-(const Operand& a) { return Negate(a); }

Value Eq(const Operand& a, const Operand& b) { return Compare(a, b, "EQ"); }
Value Ne(const Operand& a, const Operand& b) { return Compare(a, b, "NE"); }
Value Lt(const Operand& a, const Operand& b) { return Compare(a, b, "LT"); }
Value Le(const Operand& a, const Operand& b) { return Compare(a, b, "LE"); }
Value Gt(const Operand& a, const Operand& b) { return Compare(a, b, "GT"); }
Value Ge(const Operand& a, const Operand& b) { return Compare(a, b, "GE"); }

Value Select(const Operand& condition, const Operand& on_true,
             const Operand& on_false) {
  return Apply(Opcode::kSelect, {condition, on_true, on_false});
}

Value Convert(const Operand& x, ElementType element) {
  if (x.value.element() == element) return x.value;
  return MakeUnary(Opcode::kConvert, x, {},
                   {x.value.type().WithElement(element)});
}

Value BitcastConvert(const Operand& x, ElementType element) {
  if (x.value.element() == element) return x.value;
  return MakeUnary(Opcode::kBitcastConvert, x, {},
                   {x.value.type().WithElement(element)});
}

Value BroadcastInDim(const Operand& x, Shape shape,
                     std::vector<int64_t> dimensions) {
  return MakeUnary(Opcode::kBroadcastInDim, x,
                   {{"broadcast_dimensions", std::move(dimensions)}},
                   {x.value.type().WithShape(std::move(shape))});
}

Value BroadcastTo(const Operand& x, const Shape& shape) {
  if (x.value.shape() == shape) return x.value;
  std::vector<int64_t> dimensions(x.value.rank());
  std::iota(dimensions.begin(), dimensions.end(),
            shape.rank() - x.value.rank());
  return BroadcastInDim(x, shape, std::move(dimensions));
}

Value Concatenate(std::vector<Value> parts, int dimension, Caller caller) {
  Builder* builder = parts.empty() ? nullptr : BuilderOf({parts[0], caller});
  if (builder == nullptr) return {};
  if (dimension < 0) dimension += parts[0].rank();
  return builder->Make(
      {Opcode::kConcatenate, std::move(parts), {{"dimension", dimension}}});
}

Value Pad(const Operand& x, const Operand& padding, std::vector<Index> low,
          std::vector<Index> high, std::vector<int64_t> interior) {
  Builder* builder = BuilderOf(x);
  if (builder == nullptr) return {};
  return builder->Make(
      {Opcode::kPad,
       {x.value, builder->Constant(x.value.element(), padding)},
       {{"edge_padding_low", std::move(low)},
        {"edge_padding_high", std::move(high)},
        {"interior_padding", std::move(interior)}}});
}

Value Reshape(const Operand& x, Shape shape) {
  if (x.value.shape() == shape) return x.value;
  return MakeUnary(Opcode::kReshape, x, {},
                   {x.value.type().WithShape(std::move(shape))});
}

Value Reshape(const Operand& x, std::initializer_list<Index> dims) {
  return Reshape(x, Shape(dims));
}

Value Flatten(const Operand& x) {
  return Reshape(x, {x.value.shape().NumElements()});
}

Value Reverse(const Operand& x, std::vector<int64_t> dimensions) {
  CountFromStart(dimensions, x.value.rank());
  return MakeUnary(Opcode::kReverse, x,
                   {{"dimensions", std::move(dimensions)}});
}

Value Slice(const Operand& x, std::vector<Index> start,
            std::vector<Index> limit, std::vector<int64_t> strides) {
  return MakeUnary(Opcode::kSlice, x,
                   {{"start_indices", std::move(start)},
                    {"limit_indices", std::move(limit)},
                    {"strides", std::move(strides)}});
}

Value Transpose(const Operand& x, std::vector<int64_t> permutation) {
  return MakeUnary(Opcode::kTranspose, x,
                   {{"permutation", std::move(permutation)}});
}

std::vector<Value> Reduce(std::vector<Value> inputs,
                          absl::Span<const Value> initial_values,
                          std::vector<int64_t> axes, RegionBody combiner,
                          Caller caller) {
  Builder* builder = inputs.empty() ? nullptr : BuilderOf({inputs[0], caller});
  if (builder == nullptr) return std::vector<Value>(inputs.size());
  CountFromStart(axes, inputs[0].rank());
  OpSpec spec = {Opcode::kReduce, inputs, {{"dimensions", std::move(axes)}}};
  spec.operands.insert(spec.operands.end(), initial_values.begin(),
                       initial_values.end());
  spec.regions.push_back(CombinerRegion(*builder, inputs, combiner));
  return MakeResults(*builder, std::move(spec), inputs.size());
}

Value ReduceWith(Opcode combiner, const Operand& x, std::vector<int64_t> axes,
                 ReducedDims dims) {
  Builder* builder = BuilderOf(x);
  if (builder == nullptr) return {};
  const Value initial =
      InitialValue(*builder, Opcode::kReduce, combiner, x.value.element());
  CountFromStart(axes, x.value.rank());
  const Value result =
      Reduce({x.value}, {initial}, axes, [&](absl::Span<const Value> pair) {
        return std::vector{builder->Make({combiner, {pair[0], pair[1]}})};
      })[0];
  if (!result || dims == kDropDims) return result;
  std::vector<Index> kept = x.value.dims();
  for (const int64_t axis : axes) kept[axis] = 1;
  return Reshape(result, Shape(std::move(kept)));
}

Value Sum(const Operand& x, std::vector<int64_t> axes, ReducedDims dims) {
  return ReduceWith(Opcode::kAdd, x, std::move(axes), dims);
}
Value Max(const Operand& x, std::vector<int64_t> axes, ReducedDims dims) {
  return ReduceWith(Opcode::kMaximum, x, std::move(axes), dims);
}
Value Min(const Operand& x, std::vector<int64_t> axes, ReducedDims dims) {
  return ReduceWith(Opcode::kMinimum, x, std::move(axes), dims);
}

Value Mean(const Operand& x, std::vector<int64_t> axes, ReducedDims dims) {
  Builder* builder = BuilderOf(x);
  if (builder == nullptr) return {};
  const ElementType element = x.value.element();
  if (!IsFloat(RealPartOf(element))) {
    builder->Fail(Invalid("mean: it does not take ", NameOf(element),
                          " operands; convert to a float first"));
  }
  // A half can hold neither a long sum nor its count.
  const ElementType wide = IsHalf(element) ? ElementType::kF32 : element;
  CountFromStart(axes, x.value.rank());
  const Value sum = Sum(Convert(x, wide), axes, dims);
  if (!sum) return {};
  Index count = 1;
  for (const int64_t axis : axes) count = count * x.value.dims()[axis];
  return Convert(sum / Convert(builder->IndexValue(count), wide), element);
}

Value BroadcastBatch(Value x, Value other) {
  if (x.rank() < 2 || other.rank() < 2) return x;
  std::vector<Index> dims = x.dims();
  if (x.rank() < other.rank())
    dims.insert(dims.begin(), other.rank() - x.rank(), 1);
  for (int from_end = 3; from_end <= other.rank(); ++from_end) {
    Index& dim = dims[dims.size() - from_end];
    if (dim == 1) dim = other.dims()[other.rank() - from_end];
  }
  return BroadcastTo(x, Shape(std::move(dims)));
}

Value TriangularSolve(const Operand& a, const Operand& b,
                      const SolveOptions& options) {
  Builder* builder = BuilderOf(a);
  if (builder == nullptr) return {};
  const AttributeSpec& transpositions =
      *InfoOf(Opcode::kTriangularSolve).FindAttribute("transpose_a");
  return builder->Make(
      {Opcode::kTriangularSolve,
       {BroadcastBatch(a.value, b.value), BroadcastBatch(b.value, a.value)},
       {{"left_side", options.left_side},
        {"lower", options.lower},
        {"unit_diagonal", options.unit_diagonal},
        {"transpose_a",
         std::string(transpositions.choices[options.transpose_a])}}});
}

}  // namespace graft
