// Copies of tensors with their elements rearranged.

#ifndef GRAFT_IR_INTERPRETER_MOVEMENT_H_
#define GRAFT_IR_INTERPRETER_MOVEMENT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/tensor.h"

namespace graft::interpreter {

using Ints = std::vector<int64_t>;

// The row-major position of an element; empty if `at` is out of bounds.
std::optional<int64_t> OffsetIn(const Tensor& x, const Ints& at);

// The tensor whose element `at` is the one at position first + at . strides.
absl::StatusOr<Tensor> Strided(const Tensor& x, const Ints& dims, int64_t first,
                               const Ints& strides);
absl::StatusOr<Tensor> Filled(const Tensor& scalar, const Ints& dims);
absl::StatusOr<Tensor> Transposed(const Tensor& x, const Ints& permutation);

}  // namespace graft::interpreter

#endif  // GRAFT_IR_INTERPRETER_MOVEMENT_H_
