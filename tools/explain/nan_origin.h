// Finds the op that made a NaN, by interpreting the program as it was written.

#ifndef GRAFT_TOOLS_EXPLAIN_NAN_ORIGIN_H_
#define GRAFT_TOOLS_EXPLAIN_NAN_ORIGIN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/module.h"
#include "graft/ir/tensor.h"

namespace graft::explain {

struct NanOrigin {
  // Empty if no input held a NaN, and no op computed one.
  std::string what = {};
  Location location = {};
  // The loops and calls that were running, innermost first. After a
  // constant, also the first NaN that an input held or an op computed.
  std::vector<std::string> context = {};
  bool reaches_outputs = false;
  bool is_constant = false;
};

// The earliest origin of the NaNs in the outputs of the last of `calls` calls.
// If those hold none: the first NaN that an input held or an op computed. A NaN
// constant is not an origin until an op takes an element of it.
absl::StatusOr<NanOrigin> FindNanOrigin(const Module& module,
                                        absl::Span<const Tensor> inputs,
                                        const GlobalValues& globals = {},
                                        int64_t calls = 1);

// As in "2 of 6 elements, first at [0, 1]". The tensor has a NaN.
std::string DescribeNans(const Tensor& tensor);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_NAN_ORIGIN_H_
