// A reduction's region need only be associative: the parts may be grouped
// freely, but not always exchanged, as lanes and threads would exchange them.

#ifndef GRAFT_REWRITE_FUSION_REDUCTION_ORDER_H_
#define GRAFT_REWRITE_FUSION_REDUCTION_ORDER_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/builder.h"

namespace graft {

namespace fusion {

enum class ReductionOrder : uint8_t {
  kAny,
  // It picks an element and its position, as argmax does. The positions then
  // show which of two parts came first.
  kByPosition,
  kSerial,
};

ReductionOrder OrderOf(const Op& reduce);

// Applies the region to `pairs`, the accumulators and then the contributions.
// If the order is not kSerial, it does not matter which of the two came first.
std::vector<Value> CombineParts(const Op& reduce, std::vector<Value> pairs,
                                Builder& b);

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_REDUCTION_ORDER_H_
