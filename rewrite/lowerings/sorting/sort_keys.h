// Splits a sort's comparator into keys, each computed once for an element, and
// what is left to do for each pair.

#ifndef GRAFT_REWRITE_LOWERINGS_SORTING_SORT_KEYS_H_
#define GRAFT_REWRITE_LOWERINGS_SORTING_SORT_KEYS_H_

#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"

namespace graft {

class SortKeys {
 public:
  // The comparator looks at this key if all those before it are equal.
  struct Criterion {
    int key;
    bool descending;
  };

  SortKeys(const Op& sort, Builder& b);

  std::vector<ElementType> types() const;
  // Empty unless the comparator is a lexicographic order of its keys.
  const std::vector<Criterion>& criteria() const { return criteria_; }
  bool Reads(int operand) const;
  // Whether the key is that operand itself.
  bool IsOperand(int key, int operand) const;
  // Whether it is the TotalOrderKey of that operand, with all zeros made +0 and
  // all NaNs one positive NaN.
  bool IsCanonicalFloat(int key, int operand) const;

  // From scalars or tensors, one for each operand; null for those not read.
  std::vector<Value> Compute(absl::Span<const Value> elements) const;
  // Whether `later` must move before `earlier`. Each has all the keys.
  Value Overtakes(absl::Span<const Value> later,
                  absl::Span<const Value> earlier) const;

 private:
  // A set of the comparator's two sides.
  enum Sides : uint8_t { kNeither = 0, kLeft = 1, kRight = 2, kBoth = 3 };

  Sides SidesOf(Value value) const;
  bool IsOneSided(Value value) const;
  Value TwinOf(Value value) const;
  void FindTwin(const Op& op, std::vector<const Op*>& distinct);
  void NoteKeys(const Op& op);
  int KeyOf(Value value) const;
  std::optional<Criterion> CriterionOf(Value comparison, bool of_ties) const;
  std::vector<Criterion> FindCriteria() const;
  Value Compare(absl::Span<const Value> left,
                absl::Span<const Value> right) const;

  const Block& comparator_;
  Builder& b_;
  absl::flat_hash_map<Value, Sides> sides_;
  // The first value that is the same function of its own side.
  absl::flat_hash_map<Value, Value> twins_;
  std::vector<Value> keys_;
  // The values of one side that meet the other.
  std::vector<Value> uses_;
  std::vector<Criterion> criteria_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SORTING_SORT_KEYS_H_
