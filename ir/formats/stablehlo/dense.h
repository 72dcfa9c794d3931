// The values of dense<...> attributes.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_DENSE_H_
#define GRAFT_IR_FORMATS_STABLEHLO_DENSE_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/tensor.h"

namespace graft::stablehlo {

// A tensor of the static `type`, or a scalar if one value stands for all.
absl::StatusOr<Tensor> ReadDense(absl::string_view elements,
                                 const TensorType& type);

// The same, from the hexadecimal string that a dense_resource<...> names.
absl::StatusOr<Tensor> ReadResource(absl::string_view blob,
                                    const TensorType& type);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_DENSE_H_
