// Small pieces of arithmetic and data movement that the lowerings share.

#ifndef GRAFT_REWRITE_LOWERINGS_TENSOR_PARTS_H_
#define GRAFT_REWRITE_LOWERINGS_TENSOR_PARTS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/tensor_ops.h"

namespace graft {

// x[first:end:step] along one axis.
Value SliceAlong(Value x, int64_t axis, const Index& first, const Index& end,
                 int64_t step = 1);

// The permutation that transposes each matrix of a batch.
std::vector<int64_t> SwapOfLastAxes(int rank);

// For the passes after expand-composites, which can't use conj.
Value Conjugate(Value z);

// c + a b, with one rounding if they are real.
Value AddProduct(Value c, Value a, Value b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_TENSOR_PARTS_H_
