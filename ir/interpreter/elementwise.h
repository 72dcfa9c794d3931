// Elementwise arithmetic on whole tensors.

#ifndef GRAFT_IR_INTERPRETER_ELEMENTWISE_H_
#define GRAFT_IR_INTERPRETER_ELEMENTWISE_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/op_table.h"
#include "graft/ir/tensor.h"

namespace graft::interpreter {

// Applies a row of elementwise_ops.inc. Scalar operands are broadcast.
absl::StatusOr<Tensor> Map(Opcode opcode,
                           absl::Span<const Tensor* const> operands,
                           ElementType result_type);
// For floats, integers that are ordered as IEEE 754's totalOrder orders them.
// Otherwise x.
absl::StatusOr<Tensor> TotalOrderKeys(const Tensor& x);

absl::StatusOr<Tensor> Converted(const Tensor& x, ElementType type);

}  // namespace graft::interpreter

#endif  // GRAFT_IR_INTERPRETER_ELEMENTWISE_H_
