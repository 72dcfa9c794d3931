// Recognises constants, and folds ops on them.

#ifndef GRAFT_REWRITE_ENGINE_CONSTANTS_H_
#define GRAFT_REWRITE_ENGINE_CONSTANTS_H_

#include <optional>
#include <vector>

#include "graft/ir/op.h"
#include "graft/ir/tensor.h"

namespace graft {

// Null unless a constant op defines the value.
const Tensor* ConstantOf(Value value);

// The scalar that fills the value, if it is one constant element, perhaps
// broadcast or reshaped.
std::optional<Tensor> SplatOf(Value value);

// The results of a pure op on constants, if they are small and none is larger
// than an operand: a broadcast, pad or iota costs less than its data.
std::optional<std::vector<Tensor>> Fold(const Op& op);

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_CONSTANTS_H_
