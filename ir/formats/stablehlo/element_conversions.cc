#include "graft/ir/formats/stablehlo/element_conversions.h"

#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/element_ops.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

absl::Status CheckUnary(const SourceOp& op, size_t results) {
  if (op.operands.size() == 1 && op.node.result_types.size() == results) {
    return absl::OkStatus();
  }
  return Invalid("expected one operand and ", results, " result type(s)");
}

}  // namespace

Results ConvertBitcast(SourceOp& op, Builder&) {
  GRAFT_RETURN_IF_ERROR(CheckUnary(op, 1));
  GRAFT_ASSIGN_OR_RETURN(const TensorType to,
                         ReadTensorType(op.node.result_types[0]));
  const Value x = op.operands[0];
  const bool is_elementwise = BitWidth(x.element()) == BitWidth(to.element) &&
                              IsComplex(x.element()) == IsComplex(to.element);
  return std::vector{is_elementwise ? BitcastConvert(x, to.element)
                                    : Reinterpret(x, to.element)};
}

// The pretty form has `format = e5m10`.
Results ConvertReducePrecision(SourceOp& op, Builder&) {
  GRAFT_RETURN_IF_ERROR(CheckUnary(op, 1));
  const AttributeNode& attributes = op.node.attributes;
  std::pair<absl::string_view, absl::string_view> bits = {
      attributes.TextOf("exponent_bits"), attributes.TextOf("mantissa_bits")};
  if (absl::string_view pretty = attributes.TextOf("format");
      absl::ConsumePrefix(&pretty, "e")) {
    bits = absl::StrSplit(pretty, absl::MaxSplits('m', 1));
  }
  FloatFormat format = {};
  if (!absl::SimpleAtoi(bits.first, &format.exponent_bits) ||
      !absl::SimpleAtoi(bits.second, &format.mantissa_bits)) {
    return Invalid(
        "expected the numbers of exponent and mantissa bits, as in 'format = "
        "e5m10'");
  }
  return std::vector{ReducePrecision(op.operands[0], format)};
}

Results ConvertRngBitGenerator(SourceOp& op, Builder& b) {
  GRAFT_RETURN_IF_ERROR(CheckUnary(op, 2));
  GRAFT_ASSIGN_OR_RETURN(const TensorType bits,
                         ReadStaticType(op.node.result_types[1]));
  const std::string algorithm(op.node.attributes.TextOf("rng_algorithm"));
  return Create({Opcode::kRngBitGenerator,
                 op.operands,
                 {{"rng_algorithm", algorithm}},
                 {op.operands[0].type(), bits.ToType()}},
                b);
}

}  // namespace graft::stablehlo
