#include "graft/ir/formats/stablehlo/conversions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/stablehlo/attribute_values.h"
#include "graft/ir/formats/stablehlo/batch_norm.h"
#include "graft/ir/formats/stablehlo/dense.h"
#include "graft/ir/formats/stablehlo/dynamic_ops.h"
#include "graft/ir/formats/stablehlo/element_conversions.h"
#include "graft/ir/formats/stablehlo/linear_algebra.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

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
  GRAFT_ASSIGN_OR_RETURN(TensorType type, OnlyResultType(op.node));
  if (!type.IsStatic() && info.Has(kElementwise) && !op.operands.empty()) {
    return op.operands[0].type().WithElement(type.element);
  }
  GRAFT_ASSIGN_OR_RETURN(type, ReadStaticType(op.node.result_types[0]));
  return type.ToType();
}

Results ConvertAs(const OpInfo& info, SourceOp& op, Builder& b) {
  OpSpec spec{info.opcode, op.operands};
  GRAFT_ASSIGN_OR_RETURN(spec.attributes,
                         AttributesOfRow(op.node.attributes, info.opcode));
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
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         AttributesOfRow(op.node.attributes, Opcode::kSort));
  if (!attributes.Has("dimension")) attributes.Set("dimension", int64_t{-1});
  return Create({Opcode::kSort,
                 op.operands,
                 std::move(attributes),
                 {},
                 std::move(op.regions)},
                b);
}

Results ConvertTopK(SourceOp& op, Builder& b) {
  const AttributeNode* largest = FindAttribute(op.node.attributes, "largest");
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

constexpr NamedConversion kConversions[] = {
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
  return std::vector{b.Full(type.ToType(), constant)};
}

absl::StatusOr<TensorType> OnlyResultType(const OpNode& op) {
  if (op.result_types.size() != 1) return Invalid("expected one result");
  return ReadTensorType(op.result_types[0]);
}

std::string KindOf(const OpNode& op) {
  if (op.name != "stablehlo.custom_call") return op.name;
  return absl::StrCat("@", op.attributes.TextOf("call_target_name"));
}

Conversion FindConversion(const OpNode& op) {
  const std::string kind = WithoutLapackType(KindOf(op));
  for (const ConversionTable table :
       {ConversionTable(kConversions), BatchNormConversions(),
        DynamicConversions(), LinearAlgebraConversions()}) {
    for (const NamedConversion& row : table) {
      if (row.kind == kind) return row.convert;
    }
  }
  return FindRow(kind) ? ConvertByRow : nullptr;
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
