// Reshapes of tensors, and the views of buffers that they become.

#ifndef GRAFT_REWRITE_FUSION_BUFFER_VIEWS_H_
#define GRAFT_REWRITE_FUSION_BUFFER_VIEWS_H_

#include "graft/ir/builder.h"

namespace graft::fusion {

inline Value BeforeReshapes(Value value) {
  while (const Op* reshape = value.DefinedBy(Opcode::kReshape))
    value = reshape->operand(0);
  return value;
}

inline Value ViewAs(Value buffer, const Type& type, Builder& b) {
  if (buffer.type() == type.AsBuffer()) return buffer;
  return b.Make({Opcode::kView, {buffer}, {}, {type.AsBuffer()}});
}

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_BUFFER_VIEWS_H_
