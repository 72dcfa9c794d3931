#include "graft/ir/formats/stablehlo/dynamic_ops.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/ir/axes.h"
#include "graft/ir/formats/stablehlo/attribute_values.h"
#include "graft/ir/formats/stablehlo/linear_algebra.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

// Removes the last operand.
absl::StatusOr<std::vector<Index>> TakeSizes(SourceOp& op) {
  if (op.operands.empty()) return Invalid("there are too few operands");
  const Value last = op.operands.back();
  op.operands.pop_back();
  return op.sizes->Of(last);
}

absl::StatusOr<Attribute> AsAttribute(std::vector<Index> sizes,
                                      AttributeSpec::Kind kind) {
  if (kind == AttributeSpec::kIndexes) return Attribute(std::move(sizes));
  if (kind == AttributeSpec::kIndex) {
    if (sizes.size() != 1) return Invalid("expected a scalar");
    return Attribute(sizes[0]);
  }
  const Shape list(std::move(sizes));
  if (auto constants = list.StaticDims())
    return Attribute(*std::move(constants));
  return Invalid("these must be constants, not ", list.ToString());
}

// Makes the last operands the attributes of those names.
absl::Status TakeAttributes(SourceOp& op, Opcode opcode,
                            std::initializer_list<absl::string_view> names,
                            Attributes& attributes) {
  for (auto name = std::rbegin(names); name != std::rend(names); ++name) {
    GRAFT_ASSIGN_OR_RETURN(std::vector<Index> sizes, TakeSizes(op));
    absl::StatusOr<Attribute> value = AsAttribute(
        std::move(sizes), InfoOf(opcode).FindAttribute(*name)->kind);
    if (!value.ok()) return WithContext(value.status(), *name);
    attributes.Set(*name, *std::move(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<OpSpec> WithAttributes(
    SourceOp& op, Opcode opcode,
    std::initializer_list<absl::string_view> names) {
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         AttributesOfRow(op.node.attributes, opcode));
  GRAFT_RETURN_IF_ERROR(TakeAttributes(op, opcode, names, attributes));
  return OpSpec{
      opcode, op.operands, std::move(attributes), {}, std::move(op.regions)};
}

// The last operand is the shape of the last result.
absl::StatusOr<OpSpec> WithShape(SourceOp& op, Opcode opcode, Builder& b) {
  if (op.node.result_types.empty()) return Invalid("expected a result");
  GRAFT_ASSIGN_OR_RETURN(const TensorType type,
                         ReadTensorType(op.node.result_types.back()));
  GRAFT_ASSIGN_OR_RETURN(std::vector<Index> dims, TakeSizes(op));
  for (const Index& dim : dims) {
    if (op.sizes->facts().ProveAtMost(0, dim)) continue;
    b.function().Require({.kind = Requirement::kAtMost,
                          .b = dim,
                          .message = "a size is negative",
                          .location = b.location()});
  }
  GRAFT_ASSIGN_OR_RETURN(OpSpec spec, WithAttributes(op, opcode, {}));
  spec.types = {Type::Ranked(type.element, std::move(dims))};
  return spec;
}

template <Opcode kOpcode>
Results ConvertShaped(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(OpSpec spec, WithShape(op, kOpcode, b));
  if (kOpcode == Opcode::kRngBitGenerator && !spec.operands.empty()) {
    spec.types.insert(spec.types.begin(), spec.operands[0].type());
  }
  return Create(std::move(spec), b);
}

Results ConvertAttributes(SourceOp& op, Builder& b, Opcode opcode,
                          std::initializer_list<absl::string_view> names) {
  GRAFT_ASSIGN_OR_RETURN(OpSpec spec, WithAttributes(op, opcode, names));
  return Create(std::move(spec), b);
}

Results ConvertPad(SourceOp& op, Builder& b) {
  return ConvertAttributes(
      op, b, Opcode::kPad,
      {"edge_padding_low", "edge_padding_high", "interior_padding"});
}

Results ConvertReduceWindow(SourceOp& op, Builder& b) {
  return ConvertAttributes(op, b, Opcode::kReduceWindow,
                           {"window_dimensions", "window_strides",
                            "base_dilations", "window_dilations", "padding"});
}

Results ConvertTopK(SourceOp& op, Builder& b) {
  return ConvertAttributes(op, b, Opcode::kTopK, {"k"});
}

Results ConvertConvolution(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         ReadConvolutionAttributes(op.node));
  GRAFT_RETURN_IF_ERROR(
      TakeAttributes(op, Opcode::kConvolution, {"padding"}, attributes));
  // Some old exports repeat a uniform stride more often than there are axes.
  std::vector<int64_t> strides = attributes.GetInts("window_strides");
  const size_t axes = attributes.GetInts("input_spatial_dimensions").size();
  while (strides.size() > std::max<size_t>(axes, 1) &&
         strides.back() == strides[0]) {
    strides.pop_back();
  }
  attributes.Set("window_strides", std::move(strides));
  return CreateProduct(Opcode::kConvolution, std::move(attributes), op, b);
}

// Whether they are one computation written twice. It looks at `budget` ops.
bool AreCopies(Value a, Value b, int& budget) {
  if (a == b) return true;
  const Op* x = a.op();
  const Op* y = b.op();
  if (--budget < 0 || !x || !y || x->opcode() != y->opcode() ||
      !(x->Has(kElementwise | kMovesData) || x->Is(Opcode::kConstant)) ||
      a.type() != b.type() || !(x->attributes() == y->attributes())) {
    return false;
  }
  return std::equal(x->operands().begin(), x->operands().end(),
                    y->operands().begin(), y->operands().end(),
                    [&](Value p, Value q) { return AreCopies(p, q, budget); });
}

// JAX's dynamic_slice with symbolic sizes: the start is data, and the limit is
// written as that start plus the sizes.
Results ConvertSliceAtData(Value x, Value start, Value sizes, SourceOp& op,
                           Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(std::vector<Index> dims, op.sizes->Of(sizes));
  std::vector<Value> operands = {x};
  for (int axis = 0; axis < x.rank(); ++axis) {
    operands.push_back(Reshape(Slice(start, {axis}, {axis + 1}), Shape()));
  }
  return Create({Opcode::kDynamicSlice,
                 std::move(operands),
                 {{"slice_sizes", std::move(dims)}}},
                b);
}

Results ConvertSlice(SourceOp& op, Builder& b) {
  if (op.operands.size() != 4) return Invalid("expected 4 operands");
  const Value start = op.operands[1];
  const Op* sum = op.operands[2].DefinedBy(Opcode::kAdd);
  const std::vector<Index> ones(op.operands[0].rank(), 1);
  if (sum != nullptr && !op.sizes->FindIfCertain(start) &&
      op.sizes->Find(op.operands[3]) == ones) {
    for (const int side : {0, 1}) {
      int budget = 8 * kMaxRank;
      if (!AreCopies(sum->operand(side), start, budget)) continue;
      return ConvertSliceAtData(op.operands[0], start, sum->operand(1 - side),
                                op, b);
    }
  }
  return ConvertAttributes(op, b, Opcode::kSlice,
                           {"start_indices", "limit_indices", "strides"});
}

// With symbolic sizes JAX writes plain slicing as a gather at one known index.
Results ConvertGather(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(
      const std::vector<Value> gathered,
      ConvertAttributes(op, b, Opcode::kGather, {"slice_sizes"}));
  const Attributes& attributes = gathered[0].op()->attributes();
  const SliceNumbers numbers(SliceNumbers::kGather, attributes);
  const Value x = op.operands[0];
  if (std::ssize(numbers.window) != gathered[0].rank()) return gathered;
  const auto index = op.sizes->FindIfCertain(op.operands[1]);
  if (!index) return gathered;

  const SizeFacts& facts = op.sizes->facts();
  std::vector<Index> limit = attributes.GetIndexes("slice_sizes");
  std::vector<Index> start(limit.size());
  for (size_t i = 0; i < numbers.indexed.size(); ++i) {
    const int64_t axis = numbers.indexed[i];
    start[axis] =
        facts.Min(facts.Max((*index)[i], 0), x.dims()[axis] - limit[axis]);
    limit[axis] = limit[axis] + start[axis];
  }
  return std::vector{Reshape(Slice(x, start, limit), gathered[0].shape())};
}

// A requirement's message has an expression in braces where JAX's has a number.
Results ConvertAssertion(SourceOp& op, Builder& b) {
  if (op.operands.empty()) return Invalid("expected a condition");
  std::vector<Index> values;
  for (const Value operand : op.operands) {
    if (operand.rank() != 0) return Invalid("expected scalars");
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Index> one, op.sizes->Of(operand));
    values.push_back(one[0]);
  }
  std::vector<std::pair<std::string, std::string>> placeholders;
  for (size_t i = 1; i < values.size(); ++i) {
    placeholders.emplace_back(absl::StrCat("{", i - 1, "}"),
                              absl::StrCat("{", values[i].ToString(), "}"));
  }
  Requirement fact{
      .a = values[0],
      .b = 1,
      .message = absl::StrReplaceAll(op.node.attributes.TextOf("error_message"),
                                     placeholders),
      .location = b.location()};
  if (fact.a == fact.b) return std::vector<Value>();
  if (const Op* compare = op.operands[0].DefinedBy(Opcode::kCompare)) {
    const std::string& direction =
        compare->attributes().GetString("comparison_direction");
    if (direction != "NE") {
      fact.a = op.sizes->Find(compare->operand(0))->front();
      fact.b = op.sizes->Find(compare->operand(1))->front();
      if (direction != "EQ") fact.kind = Requirement::kAtMost;
      if (direction[0] == 'G') std::swap(fact.a, fact.b);
      if (direction[1] == 'T') fact.a = fact.a + 1;
    }
  }
  op.sizes->facts().Learn(fact);
  b.function().Require(std::move(fact));
  return std::vector<Value>();
}

constexpr NamedConversion kConversions[] = {
    {"@shape_assertion", ConvertAssertion},
    {"@stablehlo.dynamic_reduce_window", ConvertReduceWindow},
    {"@stablehlo.dynamic_rng_bit_generator",
     ConvertShaped<Opcode::kRngBitGenerator>},
    {"@stablehlo.dynamic_top_k", ConvertTopK},
    {"stablehlo.dynamic_broadcast_in_dim",
     ConvertShaped<Opcode::kBroadcastInDim>},
    {"stablehlo.dynamic_conv", ConvertConvolution},
    {"stablehlo.dynamic_gather", ConvertGather},
    {"stablehlo.dynamic_iota", ConvertShaped<Opcode::kIota>},
    {"stablehlo.dynamic_pad", ConvertPad},
    {"stablehlo.dynamic_reshape", ConvertShaped<Opcode::kReshape>},
    {"stablehlo.real_dynamic_slice", ConvertSlice},
    {"stablehlo.rng", ConvertShaped<Opcode::kRng>},
};

}  // namespace

ConversionTable DynamicConversions() { return kConversions; }

void CheckSizeArgument(const SizeArithmetic::SizeArgument& argument,
                       Builder& b) {
  const std::string message = absl::StrCat(
      "the input '", argument.input.name(),
      "' gives a size, so it must equal the dimension that it stands for");
  b.Loop({.inputs = {argument.input}}, [&](absl::Span<const Value> buffers) {
    const Index excess = b.ToIndex(b.Load(buffers[0], {})) - argument.symbol;
    b.Create({Opcode::kCheck,
              {},
              {{"that", std::vector{excess, -excess}}, {"message", message}}});
    return std::vector<Value>();
  });
}

}  // namespace graft::stablehlo
