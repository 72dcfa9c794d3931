// Tensors as text for people.

#ifndef GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_
#define GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_

#include <cstdint>
#include <string>

#include "graft/ir/tensor.h"

namespace graft::command {

// As NumPy prints an array: aligned, with the fewest digits that tell values
// apart (at most 8 decimals), and only the edges of over 1,000 elements.
std::string FormatTensor(const Tensor& tensor);

// The coordinates of the element at a row-major position, as in "[0, 2]".
std::string FormatPosition(const Tensor& tensor, int64_t position);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_
