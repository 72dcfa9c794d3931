// What is known of the regions that reduce and loop combine values with.

#ifndef GRAFT_IR_COMBINER_H_
#define GRAFT_IR_COMBINER_H_

#include <optional>

#include "graft/ir/op.h"
#include "graft/ir/tensor.h"

namespace graft {

// The scalar e with op(e, x) == x for every x, bit for bit, if there is one.
std::optional<Tensor> IdentityOf(Opcode opcode, ElementType element);

// The opcode, if result i is one commutative op on accumulator i and
// contribution i.
std::optional<Opcode> CombiningOp(const Block& combiner, int i);

}  // namespace graft

#endif  // GRAFT_IR_COMBINER_H_
