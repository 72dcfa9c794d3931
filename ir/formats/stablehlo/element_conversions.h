// The conversions to the ops in ir/element_ops.h that a row can't describe.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_ELEMENT_CONVERSIONS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_ELEMENT_CONVERSIONS_H_

#include "graft/ir/formats/stablehlo/conversions.h"

namespace graft::stablehlo {

Results ConvertBitcast(SourceOp& op, Builder& b);
Results ConvertReducePrecision(SourceOp& op, Builder& b);
Results ConvertRngBitGenerator(SourceOp& op, Builder& b);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_ELEMENT_CONVERSIONS_H_
