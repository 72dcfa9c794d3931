// Compares results on the host.

#ifndef GRAFT_TOOLS_CHECK_COMPARISON_H_
#define GRAFT_TOOLS_CHECK_COMPARISON_H_

#include <optional>
#include <string>

#include "graft/ir/formats/stablehlo/checks.h"
#include "graft/ir/tensor.h"

namespace graft::command {

// The distance from 1 to the next number of a float or complex type.
double EpsilonOf(ElementType element);

// These describe the worst element, if any differs too much.
// NaN matches NaN, and integers must be equal.
std::optional<std::string> FindMismatch(const Tensor& value,
                                        const Tensor& expected,
                                        const stablehlo::Check& check);
// For two runs of one program, which may round differently: within 32 ULP (4
// for f16 and bf16) of the element, or of the mean magnitude if that is larger.
std::optional<std::string> FindDisagreement(const Tensor& value,
                                            const Tensor& expected);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_COMPARISON_H_
