// Convolutions whose input is dilated: transposed convolutions, and the
// gradients of strided ones.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_DILATED_CONVOLUTION_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_DILATED_CONVOLUTION_H_

#include "graft/ir/builder.h"

namespace graft {

// With a dilation of d, every d-th output meets the input with the same taps,
// and holes with all the others. Each such *phase* is a plain convolution.
bool HasPhases(const Op& convolution);
Value ConvolveInPhases(const Op& convolution, Builder& b);

// The input, with zeros in its holes.
Value DilatedInput(const Op& convolution);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_DILATED_CONVOLUTION_H_
