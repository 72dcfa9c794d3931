// Conversions between double and the bits of f16 and bf16.

#ifndef GRAFT_IR_HALF_H_
#define GRAFT_IR_HALF_H_

#include <cstdint>

#include "graft/ir/element_type.h"

namespace graft {

// `type` is kF16 or kBF16. Rounds once, to nearest even.
uint16_t HalfFromDouble(ElementType type, double value);
double HalfToDouble(ElementType type, uint16_t bits);

}  // namespace graft

#endif  // GRAFT_IR_HALF_H_
