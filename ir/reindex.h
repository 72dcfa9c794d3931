// Irregular data movement that still fuses: gathers, dynamic slices, windows.

#ifndef GRAFT_IR_REINDEX_H_
#define GRAFT_IR_REINDEX_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"

namespace graft {

// Integers of the result's shape, or a scalar. Each is clamped into
// [lower, upper); if that is empty, the result is all fill.
struct ClampedIndex {
  Value values;
  Index lower;
  Index upper;
};

// Where one element of the result comes from.
struct Source {
  std::vector<Index> at;
  std::vector<Index> where = {};
};

// result[position] is x[at] if that is in bounds and each of `where` is at
// least 0, and otherwise `fill`.
Value Reindex(Value x, const Operand& fill, const Shape& shape,
              absl::Span<const ClampedIndex> indices,
              absl::FunctionRef<Source(absl::Span<const Index> position,
                                       absl::Span<const Index> indices)>
                  source);

}  // namespace graft

#endif  // GRAFT_IR_REINDEX_H_
