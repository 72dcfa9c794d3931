// What fusion wants to know of a value's producers, which it has not decided
// about yet when it reaches the value.

#ifndef GRAFT_REWRITE_FUSION_VALUE_TRAITS_H_
#define GRAFT_REWRITE_FUSION_VALUE_TRAITS_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/op.h"

namespace graft {

namespace fusion {

// From this weight on, computing an element again costs more than loading it.
inline constexpr int kHeavy = 8;

struct ValueTraits {
  int position = -1;  // Of its op in the block.
  // The cost of one element, computed from what is sure to be in memory.
  int weight = 0;
  // The most reductions on a path to it. Those of one stage are independent.
  int stage = 0;
  // True if each element needs only the same element of its sources.
  bool is_flat = true;
  // Values of one family share inputs, and are best computed together.
  int family = 0;
};

// `stored` are the values that are sure to get a buffer.
absl::flat_hash_map<Value, ValueTraits> FindValueTraits(
    const Block& body, const absl::flat_hash_set<Value>& stored);

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_VALUE_TRAITS_H_
