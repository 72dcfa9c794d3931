// Ops that take their sizes as operands become the ordinary ops, with symbolic
// sizes in their attributes and types.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_DYNAMIC_OPS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_DYNAMIC_OPS_H_

#include "graft/ir/formats/stablehlo/conversions.h"

namespace graft::stablehlo {

ConversionTable DynamicConversions();

// Makes the call fail unless the input holds the size that it is taken for.
void CheckSizeArgument(const SizeArithmetic::SizeArgument& argument,
                       Builder& b);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_DYNAMIC_OPS_H_
