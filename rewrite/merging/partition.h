// Finds whether some kernels fall apart into independent members of a batch: no
// member touches an element that another writes.

#ifndef GRAFT_REWRITE_MERGING_PARTITION_H_
#define GRAFT_REWRITE_MERGING_PARTITION_H_

#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/loop.h"
#include "graft/ir/op.h"

namespace graft {

namespace merging {

// One member's part of a loop.
struct Share {
  std::vector<LoopDim> dims;  // Those that are left.
  // The loop's own variables, in terms of the member and of `dims`.
  Substitution substitution;
};

// An element that one member owns.
struct Place {
  Index stride;  // The distance from one member's elements to the next one's.
  Index offset;  // Among the member's own elements.
};

// What the kernels do with a host buffer.
struct BufferUse {
  bool operator==(const BufferUse&) const = default;
  bool changes() const {
    return is_written_in_parts || is_written_whole || is_swapped;
  }

  std::optional<Index> stride;  // Of the accesses to owned elements.
  bool has_unowned_access = false;
  bool is_written_in_parts = false;  // By each member, in what it owns.
  bool is_written_whole = false;     // By each member, in a copy of its own.
  bool is_swapped = false;
  bool is_reinterpreted = false;  // Seen with another element type.
};

class Partition {
 public:
  // `member` counts from 0 to the size of the batch. If it is the constant 0,
  // the batch has one member, which does everything.
  explicit Partition(Index member);

  // Adds a kernel that has the batch among its dimensions, or returns false and
  // changes nothing.
  bool AddBatched(const Op& kernel);
  // Adds any kernel, or a loop or branch with all that is in it. Every member
  // runs the whole of a kernel that has no batch. After a failure the partition
  // is of no use.
  bool Add(const Op& op);

  const Index& member() const { return member_; }
  const Index& size() const { return size_; }
  bool is_batched() const { return size_ != 1; }
  // True for the kernel of a frozen while's condition, "any member's holds".
  // Each member tests its own instead.
  bool TestsEachMember(const Op& kernel) const {
    return tests_.contains(&kernel);
  }

  // Null for a loop that each member runs whole.
  const Share* ShareOf(const Op& loop) const;
  // Empty unless the member provably owns the element `at`.
  std::optional<Place> PlaceOf(absl::Span<const Index> at,
                               absl::Span<const Index> dims) const;
  // The roots of the host buffers, in the order of their first use.
  const std::vector<Value>& buffers() const { return buffers_; }
  const BufferUse& UseOf(Value root) const { return uses_.at(root); }

 private:
  using Uses = std::vector<std::pair<Value, BufferUse>>;

  bool AddControl(const Op& control);
  bool AddBlock(const Block& block);
  bool AddKernel(const Op& kernel);
  bool AddAnyMemberTest(const Op& kernel);
  bool CarriesOnlyParts(const Op& loop) const;
  bool SettleSwaps();
  std::vector<Share> SharesOf(const Op& loop, Iterator iterator) const;
  // `share` is null for a kernel that has no batch.
  Uses UsesOf(const Op& kernel, const Share* share) const;
  // Changes nothing if they conflict with what is known.
  bool Commit(const Uses& uses);

  Index member_;
  Index size_;
  absl::flat_hash_set<const Op*> tests_;
  absl::flat_hash_map<const Op*, Share> shares_;
  absl::flat_hash_map<Value, BufferUse> uses_;
  std::vector<Value> buffers_;
  std::vector<std::pair<Value, Value>> swaps_;
};

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_PARTITION_H_
