// One update of a tensor as ops that fuse, which a scatter can use too.

#ifndef GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_UPDATE_SLICE_H_
#define GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_UPDATE_SLICE_H_

#include <vector>

#include "graft/ir/reindex.h"

namespace graft {

// True if computing every element, fused with its neighbours, is cheaper than
// a kernel that writes only the update.
bool IsWorthFusing(Value operand, Value update);

// Where an update lies in a tensor of that shape: moved along `axes`.
struct UpdatePlacement {
  Value Placed(Value update) const;
  // True where Placed gives an element of the update.
  Value Covered(Builder& b, const Shape& update) const;

  Shape shape;
  std::vector<int64_t> axes = {};
  std::vector<ClampedIndex> starts = {};
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_UPDATE_SLICE_H_
