// Numbers as their bits.

#ifndef GRAFT_REWRITE_LOWERINGS_BITS_H_
#define GRAFT_REWRITE_LOWERINGS_BITS_H_

#include <cstdint>

#include "graft/ir/tensor_ops.h"

namespace graft {

// The type may have up to 64 bits.
ElementType UnsignedLike(ElementType type);
uint64_t SignBit(ElementType type);

// As an unsigned integer.
Value BitsOf(Value x);
// A signed integer that orders as IEEE 754's totalOrder orders the float.
Value TotalOrderKey(Value x);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_BITS_H_
