// Applying a region of scalars, such as a combiner, to tensors.

#ifndef GRAFT_REWRITE_LOWERINGS_SCALAR_REGIONS_H_
#define GRAFT_REWRITE_LOWERINGS_SCALAR_REGIONS_H_

#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// The arguments are scalars, or tensors of one shape, which the results have.
std::vector<Value> ApplyToElements(Builder& b, const Block& region,
                                   absl::Span<const Value> arguments);

// The same, for a region that takes `left` and then `right`.
std::vector<Value> Combine(Builder& b, const Block& combiner,
                           absl::Span<const Value> left,
                           absl::Span<const Value> right);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SCALAR_REGIONS_H_
