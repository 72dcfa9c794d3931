// How each StableHLO op becomes Graft ops. One that has a row of the same name
// in the op table, with the same attributes, needs no code here.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_CONVERSIONS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_CONVERSIONS_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/builder.h"
#include "graft/ir/formats/stablehlo/size_arithmetic.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/formats/stablehlo/types.h"

namespace graft::stablehlo {

// An op whose operands and regions are already imported. A tuple is as many
// operands, or results, as it has tensors.
struct SourceOp {
  const OpNode& node;
  std::vector<Value> operands = {};
  std::vector<std::unique_ptr<Block>> regions = {};
  SizeArithmetic* sizes = nullptr;
  // A custom call with symbolic sizes is told its results' shapes.
  std::vector<Value> result_shapes = {};
};

// An op's results. An error may also be left in the builder.
using Results = absl::StatusOr<std::vector<Value>>;
using Conversion = Results (*)(SourceOp&, Builder&);

struct NamedConversion {
  absl::string_view kind;  // As from KindOf.
  Conversion convert;
};
using ConversionTable = absl::Span<const NamedConversion>;

// Makes one op.
Results Create(OpSpec spec, Builder& b);
// The op's `value`, whatever its name is.
Results ConvertConstant(SourceOp& op, Builder& b);
absl::StatusOr<TensorType> OnlyResultType(const OpNode& op);

// The op's name or, for a custom call, "@" and its target.
std::string KindOf(const OpNode& op);
// Null if Graft lacks the op.
Conversion FindConversion(const OpNode& op);
// The name of the function that the op calls, or null.
const AttributeNode* CalleeOf(const OpNode& op);
// The name of the function that a custom call has in place of a region, or
// null.
const AttributeNode* ComputationOf(const OpNode& op);
bool IsReturn(const OpNode& op);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_CONVERSIONS_H_
