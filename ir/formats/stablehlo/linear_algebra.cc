#include "graft/ir/formats/stablehlo/linear_algebra.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graft/ir/formats/stablehlo/attribute_values.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/reindex.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

// ---- Products. No precision or algorithm is finer than Graft's own.

Results ConvertDotGeneral(SourceOp& op, Builder& b) {
  AttributeNode flat;
  if (const AttributeNode* fields =
          op.node.attributes.Find("dot_dimension_numbers"))
    flat = *fields;
  for (const char* kind : {"batching", "contracting"}) {
    const AttributeNode* lists =
        op.node.attributes.Find(absl::StrCat(kind, "_dims"));
    if (lists == nullptr) continue;
    if (lists->items.size() != 2)
      return Invalid(kind, "_dims: expected [...] x [...]");
    flat.Add(absl::StrCat("lhs_", kind, "_dimensions"), lists->items[0]);
    flat.Add(absl::StrCat("rhs_", kind, "_dimensions"), lists->items[1]);
  }
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         AttributesOfRow(flat, Opcode::kDotGeneral));
  return CreateProduct(Opcode::kDotGeneral, std::move(attributes), op, b);
}

Results ConvertDot(SourceOp& op, Builder& b) {
  if (op.operands.empty()) return Invalid("expected 2 operands");
  return CreateProduct(
      Opcode::kDotGeneral,
      {{"lhs_contracting_dimensions",
        std::vector<int64_t>{op.operands[0].rank() - 1}},
       {"rhs_contracting_dimensions", std::vector<int64_t>{0}}},
      op, b);
}

// Reads a layout such as [b, 0, 1, f]. Type inference finds what it lacks.
absl::Status ReadLayout(const AttributeNode& axes, absl::string_view of,
                        Attributes& attributes) {
  constexpr std::pair<absl::string_view, absl::string_view> kLetters[] = {
      {"b", "batch"},
      {"f", "feature"},
      {"i", "input_feature"},
      {"o", "output_feature"}};
  std::vector<int64_t> spatial(std::max<size_t>(axes.items.size(), 2) - 2, -1);
  for (int64_t axis = 0; axis < std::ssize(axes.items); ++axis) {
    const std::string& text = axes.items[axis].text;
    const auto* letter =
        std::find_if(std::begin(kLetters), std::end(kLetters),
                     [&](const auto& entry) { return entry.first == text; });
    if (letter != std::end(kLetters)) {
      attributes.Set(absl::StrCat(of, "_", letter->second, "_dimension"), axis);
    } else if (size_t i = 0; absl::SimpleAtoi(text, &i) && i < spatial.size()) {
      spatial[i] = axis;
    } else {
      return Invalid("dim_numbers: the ", of, " has no dimension '", text, "'");
    }
  }
  attributes.Set(absl::StrCat(of, "_spatial_dimensions"), std::move(spatial));
  return absl::OkStatus();
}

AttributeNode FlattenedPairs(const AttributeNode& pairs) {
  AttributeNode flat = {AttributeNode::kList};
  for (const AttributeNode& pair : pairs.items)
    flat.items.insert(flat.items.end(), pair.items.begin(), pair.items.end());
  return flat;
}

// Gives the entries of the pretty form's `window` their generic names.
void AddWindow(const AttributeNode& window, AttributeNode& attributes) {
  constexpr std::pair<absl::string_view, absl::string_view> kNames[] = {
      {"stride", "window_strides"},
      {"pad", "padding"},
      {"lhs_dilate", "lhs_dilation"},
      {"rhs_dilate", "rhs_dilation"},
      {"reverse", "window_reversal"}};
  for (const auto& [pretty, generic] : kNames) {
    if (const AttributeNode* list = window.Find(pretty))
      attributes.Add(generic, pretty == "pad" ? FlattenedPairs(*list) : *list);
  }
}

Results ConvertConvolution(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         ReadConvolutionAttributes(op.node));
  return CreateProduct(Opcode::kConvolution, std::move(attributes), op, b);
}

// ---- Custom calls. Their layouts describe memory only.

absl::string_view Option(const OpNode& op, absl::string_view name) {
  const AttributeNode* options = op.attributes.Find("mhlo.backend_config");
  if (options == nullptr) options = op.attributes.Find("backend_config");
  return options != nullptr ? options->TextOf(name) : "";
}

// LAPACK's options are letters, written as their ASCII codes.
absl::StatusOr<char> LapackOption(const OpNode& op, absl::string_view name,
                                  absl::string_view letters) {
  for (const char letter : letters) {
    if (Option(op, name) == absl::StrCat(int{letter})) {
      return letter;
    }
  }
  return Invalid("the option '", name, "' must be the ASCII code of one of ",
                 letters);
}

Results ConvertTrsm(SourceOp& op, Builder& b) {
  // Older versions of JAX pass alpha, which scales the right-hand side.
  if (op.operands.size() == 3) {
    op.operands = {op.operands[0], op.operands[1] * op.operands[2]};
  }
  GRAFT_ASSIGN_OR_RETURN(const char side, LapackOption(op.node, "side", "LR"));
  GRAFT_ASSIGN_OR_RETURN(const char uplo, LapackOption(op.node, "uplo", "LU"));
  GRAFT_ASSIGN_OR_RETURN(const char diag, LapackOption(op.node, "diag", "NU"));
  GRAFT_ASSIGN_OR_RETURN(const char trans,
                         LapackOption(op.node, "trans_x", "NTC"));
  const std::string transpose = trans == 'N'   ? "NO_TRANSPOSE"
                                : trans == 'T' ? "TRANSPOSE"
                                               : "ADJOINT";
  return Create({Opcode::kTriangularSolve,
                 op.operands,
                 {{"left_side", side == 'L'},
                  {"lower", uplo == 'L'},
                  {"unit_diagonal", diag == 'U'},
                  {"transpose_a", transpose}}},
                b);
}

// LAPACK's info: where `faults` is first true along its last axis, counted
// from 1; or 0.
Value FirstFault(Value faults, Builder& b) {
  constexpr int32_t kNone = std::numeric_limits<int32_t>::max();
  if (!faults) return {};
  const Value places =
      b.Iota(faults.type().WithElement(ElementType::kI32), faults.rank() - 1);
  // With no fault, the sum wraps round.
  return Maximum(Min(Select(faults, places, kNone), {-1}) + 1, 0);
}

// A factor that fails is all NaN, so its info is always 1.
Results ConvertPotrf(SourceOp& op, Builder& b) {
  bool lower = Option(op.node, "lower") == "true";
  if (!lower && Option(op.node, "lower") != "false") {
    GRAFT_ASSIGN_OR_RETURN(const char uplo,
                           LapackOption(op.node, "uplo", "LU"));
    lower = uplo == 'L';
  }
  GRAFT_ASSIGN_OR_RETURN(
      std::vector<Value> results,
      Create({Opcode::kCholesky, op.operands, {{"lower", lower}}}, b));
  const std::vector<Index>& dims = results[0].dims();
  const Value corner =
      Reindex(results[0], 0, Shape({dims.begin(), dims.end() - 2}), {},
              [](absl::Span<const Index> at, absl::Span<const Index>) {
                Source source = {{at.begin(), at.end()}};
                source.at.resize(at.size() + 2, 0);
                return source;
              });
  results.push_back(Convert(Ne(corner, corner), ElementType::kI32));
  return results;
}

Results ConvertGetrf(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Value> lu,
                         Create({Opcode::kLu, op.operands}, b));
  const Value pivots = lu[1] + 1;
  return std::vector{lu[0], pivots, FirstFault(Eq(Diagonal(lu[0]), 0), b)};
}

Results ConvertPivots(SourceOp& op, Builder&) {
  GRAFT_ASSIGN_OR_RETURN(const TensorType type, OnlyResultType(op.node));
  if (op.operands.empty() || type.dims.empty())
    return Invalid("expected pivots and a permutation");
  std::vector<Index> dims(type.dims.begin(), type.dims.end());
  if (!op.result_shapes.empty()) {
    GRAFT_ASSIGN_OR_RETURN(dims, op.sizes->Of(op.result_shapes[0]));
  }
  if (dims.empty() || dims.back() == kDynamic)
    return Invalid("the permutation's size is not given");
  return std::vector{LuPivotsToPermutation(op.operands[0], dims.back())};
}

constexpr NamedConversion kConversions[] = {
    {"@cu_lu_pivots_to_permutation", ConvertPivots},
    {"@cusolver_getrf_ffi", ConvertGetrf},
    {"@cusolver_potrf_ffi", ConvertPotrf},
    {"@lapack_?getrf_ffi", ConvertGetrf},
    {"@lapack_?potrf_ffi", ConvertPotrf},
    {"@lapack_?trsm_ffi", ConvertTrsm},
    {"stablehlo.convolution", ConvertConvolution},
    {"stablehlo.dot", ConvertDot},
    {"stablehlo.dot_general", ConvertDotGeneral},
};

}  // namespace

Results CreateProduct(Opcode opcode, Attributes attributes, const SourceOp& op,
                      Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(const TensorType result, OnlyResultType(op.node));
  for (const Value operand : op.operands) {
    if (operand.element() != result.element)
      attributes.Set("preferred_element_type",
                     std::string(NameOf(result.element)));
  }
  return Create({opcode, op.operands, std::move(attributes)}, b);
}

ConversionTable LinearAlgebraConversions() { return kConversions; }

std::string WithoutLapackType(std::string kind) {
  constexpr absl::string_view kLapack = "@lapack_";
  if (absl::StartsWith(kind, kLapack) &&
      absl::StrContains("sdcz", kind[kLapack.size()])) {
    kind[kLapack.size()] = '?';
  }
  return kind;
}

absl::StatusOr<Attributes> ReadConvolutionAttributes(const OpNode& op) {
  AttributeNode generic = op.attributes;
  if (const AttributeNode* window = op.attributes.Find("window"))
    AddWindow(*window, generic);
  for (AttributeNode& attribute : generic.items) {
    if (attribute.name != "window_reversal") continue;
    for (AttributeNode& flag : attribute.items)
      flag.text = flag.text == "true"    ? "1"
                  : flag.text == "false" ? "0"
                                         : flag.text;
  }
  GRAFT_ASSIGN_OR_RETURN(Attributes attributes,
                         AttributesOfRow(generic, Opcode::kConvolution));
  const AttributeNode* layouts = op.attributes.Find("dimension_numbers");
  if (layouts == nullptr || layouts->kind != AttributeNode::kList)
    return attributes;
  if (layouts->items.size() != 3)
    return Invalid("dim_numbers: expected [...]x[...]->[...]");
  GRAFT_RETURN_IF_ERROR(ReadLayout(layouts->items[0], "input", attributes));
  GRAFT_RETURN_IF_ERROR(ReadLayout(layouts->items[1], "kernel", attributes));
  GRAFT_RETURN_IF_ERROR(ReadLayout(layouts->items[2], "output", attributes));
  return attributes;
}

}  // namespace graft::stablehlo
