// Tells a wrong result from one that is merely rounded another way.

#ifndef GRAFT_TOOLS_CHECK_ROUNDING_H_
#define GRAFT_TOOLS_CHECK_ROUNDING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/ir/tensor.h"

namespace graft::command {

// Interprets a module with every float made f64 or c128.
absl::StatusOr<std::vector<Tensor>> InterpretWidened(
    const Module& module, absl::Span<const Tensor> inputs);

struct RoundingVerdict {
  bool is_only_rounding;
  std::string explanation;
};

// It is only rounding if the normwise error of `value` against `wide` is at
// most twice that of `expected`, or 4 ULP. Nothing is wider than f64, so there
// `value` must be within 4 ULP of `expected` itself, normwise.
RoundingVerdict JudgeRounding(const Tensor& value, const Tensor& expected,
                              const Tensor& wide);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_ROUNDING_H_
