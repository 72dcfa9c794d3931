// A node's "args": names of values, data, and index expressions.

#ifndef GRAFT_IR_FORMATS_JSON_ARGUMENTS_H_
#define GRAFT_IR_FORMATS_JSON_ARGUMENTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/formats/common/scope.h"

namespace graft::formats {

// Data and index expressions become values of the type that `op` needs there.
// `op` has its attributes, and the result types if the node gives them.
absl::StatusOr<std::vector<Value>> ReadArguments(Scope& scope,
                                                 absl::Span<const Tree> args,
                                                 const OpSpec& op);

// True if the type has a "?" or a bare "*".
bool IsOpen(const Type& type);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_ARGUMENTS_H_
