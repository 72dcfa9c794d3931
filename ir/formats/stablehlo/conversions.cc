#include "graft/ir/formats/stablehlo/conversions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/stablehlo/batch_norm.h"
#include "graft/ir/formats/stablehlo/dense.h"
#include "graft/ir/formats/stablehlo/dynamic_ops.h"
#include "graft/ir/formats/stablehlo/element_conversions.h"
#include "graft/ir/formats/stablehlo/linear_algebra.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

using Results = absl::StatusOr<std::vector<Value>>;

// ---- Attributes.

absl::StatusOr<int64_t> ReadInt(const AttributeNode& node) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(node.text, &value)) {
    return Invalid("expected an integer");
  }
  return value;
}

// Older files hold lists as dense<...>. Padding, a list of pairs, is flattened.
absl::StatusOr<std::vector<int64_t>> ReadDenseInts(const AttributeNode& node) {
  GRAFT_ASSIGN_OR_RETURN(const TensorType type, ReadStaticType(node.types[0]));
  const int width = type.dims.size() == 2 && type.dims[1] == 2 ? 2 : 1;
  if (!IsInteger(type.element) || std::ssize(type.dims) != width ||
      type.dims[0] > kMaxRank) {
    return Invalid("expected a list of integers, not a ", node.types[0]);
  }
  GRAFT_ASSIGN_OR_RETURN(const Tensor tensor, ReadDense(node.elements, type));
  std::vector<int64_t> values(type.dims[0] * width);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<int64_t>(tensor.GetInteger(i % tensor.size()));
  }
  return values;
}

absl::StatusOr<std::vector<int64_t>> ReadInts(const AttributeNode& node) {
  if (node.kind == AttributeNode::kDense) return ReadDenseInts(node);
  if (node.kind != AttributeNode::kList) {
    return Invalid("expected a list of integers");
  }
  std::vector<int64_t> values;
  for (const AttributeNode& item : node.items) {
    GRAFT_ASSIGN_OR_RETURN(values.emplace_back(), ReadInt(item));
  }
  return values;
}

absl::StatusOr<Attribute> ReadAttribute(const AttributeNode& node,
                                        AttributeSpec::Kind kind) {
  if (kind == AttributeSpec::kBool) {
    if (node.text != "true" && node.text != "false") {
      return Invalid("expected true or false");
    }
    return Attribute(node.text == "true");
  }
  if (kind == AttributeSpec::kString) {
    if (node.kind != AttributeNode::kText) return Invalid("expected a name");
    return Attribute(node.text);
  }
  if (kind == AttributeSpec::kInt || kind == AttributeSpec::kIndex) {
    GRAFT_ASSIGN_OR_RETURN(const int64_t value, ReadInt(node));
    return Attribute(value);
  }
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> values, ReadInts(node));
  if (kind == AttributeSpec::kInts) return Attribute(values);
  return Attribute(std::vector<Index>(values.begin(), values.end()));
}

// A row has the fields of a structure as attributes of its own.
const AttributeNode* FindAttribute(const OpNode& op, absl::string_view name) {
  for (const absl::string_view structure :
       {"composite_attributes", "dimension_numbers", "mhlo.attributes",
        "scatter_dimension_numbers"}) {
    const AttributeNode* fields = op.attributes.Find(structure);
    if (fields && fields->Find(name)) return fields->Find(name);
  }
  return op.attributes.Find(name);
}

// Attributes that the row lacks, such as layouts, don't change the results.
absl::StatusOr<Attributes> ReadAttributes(const OpNode& op,
                                          const OpInfo& info) {
  Attributes attributes;
  for (const AttributeSpec& spec : info.attributes) {
    const AttributeNode* node = FindAttribute(op, spec.name);
    if (node == nullptr || node->text == "NOTYPE") continue;
    absl::StatusOr<Attribute> value = ReadAttribute(*node, spec.kind);
    if (!value.ok()) return WithContext(value.status(), spec.name);
    attributes.Set(spec.name, *std::move(value));
  }
  return attributes;
}

// ---- Ops that the table describes.

constexpr Opcode kNotInStableHlo[] = {
    Opcode::kLu,          Opcode::kLuPivotsToPermutation,
    Opcode::kReinterpret, Opcode::kAlloc,
    Opcode::kBindIndex,   Opcode::kCall,
    Opcode::kCheck,       Opcode::kCopy,
    Opcode::kFor,         Opcode::kGlobal,
    Opcode::kIndexValue,  Opcode::kReindex,
    Opcode::kLoad,        Opcode::kLoop,
    Opcode::kMultiplyAdd, Opcode::kMultiplyHigh,
    Opcode::kParallel,    Opcode::kRngGetAndUpdateState,
    Opcode::kStore,       Opcode::kToBuffer,
    Opcode::kToTensor,    Opcode::kTrsm,
    Opcode::kView,        Opcode::kWhen,
    Opcode::kRepeat,      Opcode::kSwap,
};

const OpInfo* FindRow(absl::string_view name) {
  // Older versions of JAX export CHLO's functions as custom calls.
  if (absl::ConsumePrefix(&name, "@mhlo.")) {
    const OpInfo* info = FindOp(name);
    return info != nullptr && info->Has(kElementwise) ? info : nullptr;
  }
  if (!absl::ConsumePrefix(&name, "stablehlo.") &&
      !absl::ConsumePrefix(&name, "chlo.")) {
    return nullptr;
  }
  const OpInfo* info = FindOp(name);
  if (info == nullptr || info->Has(kScheduled | kTerminator | kLibraryCall))
    return nullptr;
  const auto* end = std::end(kNotInStableHlo);
  return std::find(kNotInStableHlo, end, info->opcode) == end ? info : nullptr;
}

// An elementwise op has its operand's shape, which knows what each `?` is.
absl::StatusOr<Type> ResultType(const SourceOp& op, const OpInfo& info) {
  if (op.node.result_types.size() != 1) return Invalid("expected one result");
  const TypeText text = op.node.result_types[0];
  GRAFT_ASSIGN_OR_RETURN(TensorType type, ReadTensorType(text));
  if (!type.IsStatic() && info.Has(kElementwise) && !op.operands.empty()) {
    return op.operands[0].type().WithElement(type.element);
  }
  GRAFT_ASSIGN_OR_RETURN(type, ReadStaticType(text));
  return Type{type.element, Shape::Static(type.dims)};
}

Results ConvertAs(const OpInfo& info, SourceOp& op, Builder& b) {
  OpSpec spec{info.opcode, op.operands};
  GRAFT_ASSIGN_OR_RETURN(spec.attributes, ReadAttributes(op.node, info));
  if (info.Has(kNeedsType)) {
    GRAFT_ASSIGN_OR_RETURN(spec.types.emplace_back(), ResultType(op, info));
  }
  spec.regions = std::move(op.regions);
  return Create(std::move(spec), b);
}

Results ConvertByRow(SourceOp& op, Builder& b) {
  return ConvertAs(*FindRow(KindOf(op.node)), op, b);
}

// ---- Ops with code of their own.

Results ConvertIdentity(SourceOp& op, Builder&) { return op.operands; }

// A CHLO op's row is quicker than its decomposition, which is otherwise called.
const OpInfo* RowOfComposite(const OpNode& op) {
  const absl::string_view name = op.attributes.TextOf("name");
  return absl::StartsWith(name, "chlo.") ? FindRow(name) : nullptr;
}

Results ConvertComposite(SourceOp& op, Builder& b) {
  const OpInfo* row = RowOfComposite(op.node);
  if (row == nullptr) return Invalid("the decomposition is missing");
  return ConvertAs(*row, op, b);
}

Results ConvertConstant(SourceOp& op, Builder& b) {
  const AttributeNode* value = op.node.attributes.Find("value");
  if (value == nullptr || (value->kind != AttributeNode::kDense &&
                           value->kind != AttributeNode::kResource)) {
    return Invalid("the value must be a dense<...> or a dense_resource<...>");
  }
  GRAFT_ASSIGN_OR_RETURN(const TensorType type,
                         ReadStaticType(value->types[0]));
  GRAFT_ASSIGN_OR_RETURN(const Tensor tensor,
                         value->kind == AttributeNode::kDense
                             ? ReadDense(value->elements, type)
                             : ReadResource(value->elements, type));
  const Value constant = b.Constant(tensor);
  if (tensor.dims() == type.dims) return std::vector{constant};
  return std::vector{
      b.Full({type.element, Shape::Static(type.dims)}, constant)};
}

// The region may work in wider types than the operands have.
Results ConvertPromoting(SourceOp& op, Builder& b) {
  if (op.regions.empty() || op.regions.back()->returned().empty())
    return ConvertByRow(op, b);
  const std::vector<Value>& wide = op.regions.back()->returned();
  const bool scatter = op.node.name == "stablehlo.scatter";
  // Neither a scatter's indices nor what select_and_scatter selects by.
  const size_t skipped = scatter ? wide.size() : 0;
  const bool skips = op.operands.size() % 2 == 1;
  for (size_t i = 0, next = 0; i < op.operands.size(); ++i) {
    if (skips && i == skipped) continue;
    Value& operand = op.operands[i];
    const ElementType element = wide[next++ % wide.size()].element();
    if (ByteWidth(element) > ByteWidth(operand.element())) {
      operand = Convert(operand, element);
    }
  }
  return ConvertByRow(op, b);
}

Results ConvertSort(SourceOp& op, Builder& b) {
  OpNode node = {.name = op.node.name, .attributes = op.node.attributes};
  node.attributes.Add("dimension", {AttributeNode::kText, "-1"});  // If absent.
  SourceOp complete{node, op.operands, std::move(op.regions)};
  return ConvertByRow(complete, b);
}

Results ConvertTopK(SourceOp& op, Builder& b) {
  const AttributeNode* largest = FindAttribute(op.node, "largest");
  if (largest && largest->text != "true") {
    return Invalid("only the largest elements can be asked for");
  }
  return ConvertAs(InfoOf(Opcode::kTopK), op, b);
}

// The exact answer is a valid approximation. The operands are the values, their
// positions, and two initial values that sorting does not need.
Results ConvertApproxTopK(SourceOp& op, Builder& b) {
  const AttributeNode* options = op.node.attributes.Find("mhlo.backend_config");
  const AttributeNode* dimension =
      options != nullptr ? options->Find("reduction_dim") : nullptr;
  if (!dimension || op.operands.size() != 4 || op.node.result_types.empty()) {
    return Invalid("expected 4 operands, results, and a reduction_dim");
  }
  GRAFT_ASSIGN_OR_RETURN(const int64_t axis, ReadInt(*dimension));
  GRAFT_ASSIGN_OR_RETURN(const TensorType type,
                         ReadStaticType(op.node.result_types[0]));
  GRAFT_ASSIGN_OR_RETURN(std::vector<Value> sorted,
                         Create({Opcode::kSort,
                                 {op.operands[0], op.operands[1]},
                                 {{"dimension", axis}},
                                 {},
                                 std::move(op.regions)},
                                b));
  const std::vector<Index> limit(type.dims.begin(), type.dims.end());
  for (Value& value : sorted) {
    value = Slice(value, std::vector<Index>(limit.size()), limit);
  }
  return sorted;
}

constexpr std::pair<absl::string_view, Conversion> kConversions[] = {
    {"@ApproxTopK", ConvertApproxTopK},
    {"@LayoutConstraint", ConvertIdentity},
    {"@Sharding", ConvertIdentity},
    {"@annotate_device_placement", ConvertIdentity},
    {"@mhlo.topk", ConvertTopK},
    {"chlo.constant", ConvertConstant},
    {"sdy.reshard", ConvertIdentity},
    {"sdy.sharding_constraint", ConvertIdentity},
    {"stablehlo.bitcast_convert", ConvertBitcast},
    {"stablehlo.composite", ConvertComposite},
    {"stablehlo.constant", ConvertConstant},
    {"stablehlo.optimization_barrier", ConvertIdentity},
    {"stablehlo.reduce_precision", ConvertReducePrecision},
    {"stablehlo.reduce_window", ConvertPromoting},
    {"stablehlo.rng_bit_generator", ConvertRngBitGenerator},
    {"stablehlo.scatter", ConvertPromoting},
    {"stablehlo.select_and_scatter", ConvertPromoting},
    {"stablehlo.sort", ConvertSort},
    {"stablehlo.tuple", ConvertIdentity},
};

}  // namespace

Results Create(OpSpec spec, Builder& b) {
  const Op* op = b.Create(std::move(spec));
  if (op == nullptr) return b.status();
  return op->results();
}

std::string KindOf(const OpNode& op) {
  if (op.name != "stablehlo.custom_call") return op.name;
  return absl::StrCat("@", op.attributes.TextOf("call_target_name"));
}

Conversion FindConversion(const OpNode& op) {
  const std::string kind = KindOf(op);
  if (const Conversion found = FindBatchNorm(kind)) return found;
  for (const auto& [name, conversion] : kConversions) {
    if (name == kind) return conversion;
  }
  if (const Conversion found = FindDynamicOp(kind)) return found;
  if (const Conversion found = FindLinearAlgebra(kind)) return found;
  return FindRow(kind) ? ConvertByRow : nullptr;
}

absl::StatusOr<std::vector<int64_t>> IntsOf(const AttributeNode& attribute) {
  return ReadInts(attribute);
}

absl::StatusOr<Attributes> AttributesOfRow(const OpNode& op, Opcode opcode) {
  return ReadAttributes(op, InfoOf(opcode));
}

const AttributeNode* CalleeOf(const OpNode& op) {
  if (op.name == "func.call") return op.attributes.Find("callee");
  if (op.name != "stablehlo.composite" || RowOfComposite(op)) return nullptr;
  return op.attributes.Find("decomposition");
}

const AttributeNode* ComputationOf(const OpNode& op) {
  const AttributeNode* list = op.attributes.Find("called_computations");
  return list != nullptr && list->items.size() == 1 ? &list->items[0] : nullptr;
}

bool IsReturn(const OpNode& op) {
  return op.name == "func.return" || op.name == "stablehlo.return";
}

}  // namespace graft::stablehlo
