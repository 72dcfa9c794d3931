// The algebra proves things of integers, so machine arithmetic must not wrap.
// This finds what keeps an index within 64 bits.

#ifndef GRAFT_REWRITE_BUFFERIZATION_INDEX_RANGES_H_
#define GRAFT_REWRITE_BUFFERIZATION_INDEX_RANGES_H_

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/index.h"

namespace graft {

class IndexRanges {
 public:
  // What a kernel must check to be at least 0, since data could make the term
  // too large. A small multiple of a run-time value needs nothing.
  std::vector<Index> ConditionsFor(const Term& term);

  // Given those conditions, a size that no sum or product in the index exceeds
  // in magnitude. Empty if it fits 64 bits whatever the sizes are.
  std::optional<Index> RiskyMagnitude(const Index& index);

  // Likewise, a size that the index itself never exceeds in magnitude.
  Index Magnitude(const Index& index) { return RangeOf(index).Magnitude(); }

 private:
  // Both ends are sizes.
  struct Range {
    Index Magnitude() const { return Max(most, -least); }

    Index least;
    Index most;
  };

  // A term's factors that data could make too large, and the magnitude of the
  // product of the rest.
  struct Factors {
    std::vector<Index> unbounded;
    Index rest;
  };

  Factors FactorsOf(const Term& term);
  Range RangeOf(const Index& index);
  Range RangeOf(const Term& term);
  Range RangeOf(const AtomPtr& atom);

  absl::flat_hash_map<AtomPtr, Range> ranges_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_BUFFERIZATION_INDEX_RANGES_H_
