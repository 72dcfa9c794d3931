// Arithmetic that differs for complex numbers, for the passes that come after
// expand-composites.

#ifndef GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_
#define GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_

#include "graft/ir/tensor_ops.h"

namespace graft {

inline Value Conjugate(Value z) {
  const Value real = Real(z);
  return Complex(real, -Imag(z));
}

// c + a b, with one rounding if they are real.
inline Value AddProduct(Value c, Value a, Value b) {
  return IsComplex(c.element()) ? c + a * b : MultiplyAdd(a, b, c);
}

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_CONJUGATE_H_
