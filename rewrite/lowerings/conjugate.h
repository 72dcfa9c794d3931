// conj, for the passes that come after expand-composites.

#ifndef GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_
#define GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_

#include "graft/ir/tensor_ops.h"

namespace graft {

inline Value Conjugate(Value z) {
  const Value real = Real(z);
  return Complex(real, -Imag(z));
}

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_
