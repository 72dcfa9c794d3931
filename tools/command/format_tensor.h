// Tensors as text for people.

#ifndef GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_
#define GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_

#include <string>

#include "graft/ir/tensor.h"

namespace graft::command {

// As NumPy prints an array: aligned, with the fewest digits that tell values
// apart (at most 8 decimals), and only the edges of over 1,000 elements.
std::string FormatTensor(const Tensor& tensor);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_FORMAT_TENSOR_H_
