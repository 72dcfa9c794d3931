// StableHLO's batch_norm ops, which become sums and elementwise ops.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_BATCH_NORM_H_
#define GRAFT_IR_FORMATS_STABLEHLO_BATCH_NORM_H_

#include "graft/ir/formats/stablehlo/conversions.h"

namespace graft::stablehlo {

ConversionTable BatchNormConversions();

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_BATCH_NORM_H_
