// Conversions of products, convolutions, and JAX's calls to LAPACK and
// cuSOLVER.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_LINEAR_ALGEBRA_H_
#define GRAFT_IR_FORMATS_STABLEHLO_LINEAR_ALGEBRA_H_

#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/formats/stablehlo/conversions.h"

namespace graft::stablehlo {

ConversionTable LinearAlgebraConversions();
// A LAPACK routine's first letter is its type, which the table has as '?'.
std::string WithoutLapackType(std::string kind);

// Adds the preferred_element_type that the op's result implies.
Results CreateProduct(Opcode opcode, Attributes attributes, const SourceOp& op,
                      Builder& b);

// From the pretty or the generic form, but for preferred_element_type.
absl::StatusOr<Attributes> ReadConvolutionAttributes(const OpNode& op);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_LINEAR_ALGEBRA_H_
