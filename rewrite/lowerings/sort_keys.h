// Splits a sort's comparator into keys, each computed once for an element, and
// what is left to do for each pair.

#ifndef GRAFT_REWRITE_LOWERINGS_SORT_KEYS_H_
#define GRAFT_REWRITE_LOWERINGS_SORT_KEYS_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"

namespace graft {

class SortKeys {
 public:
  // Adds the ops that compute the keys.
  SortKeys(const Op& sort, Builder& b);

  // They have the operands' shape.
  const std::vector<Value>& tensors() const { return tensors_; }
  // The comparator's answer, given one element of each key for either side.
  Value Compare(absl::Span<const Value> left,
                absl::Span<const Value> right) const;

 private:
  // A set of the comparator's two sides.
  enum Sides : uint8_t { kNeither = 0, kLeft = 1, kRight = 2, kBoth = 3 };

  Sides SidesOf(Value value) const;
  bool IsOneSided(Value value) const;
  Value ForAllElements(Op& op, std::vector<Op*>& made);

  const Block& comparator_;
  Builder& b_;
  absl::flat_hash_map<Value, Sides> sides_;
  // From the comparator's values that are not of both sides.
  absl::flat_hash_map<Value, Value> for_all_elements_;
  std::vector<Value> tensors_;
  // The comparator's values that the keys stand for, each with its key.
  std::vector<std::pair<Value, size_t>> uses_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SORT_KEYS_H_
