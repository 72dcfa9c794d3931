// Sorts rows of items with a bitonic network, a tile at a time.

#ifndef GRAFT_REWRITE_LOWERINGS_SORTING_SORTING_NETWORK_H_
#define GRAFT_REWRITE_LOWERINGS_SORTING_SORTING_NETWORK_H_

#include <vector>

#include "graft/rewrite/lowerings/sorting/sort_items.h"
#include "graft/rewrite/target.h"

namespace graft {

class SortingNetwork {
 public:
  // Both get the loop's buffers and {row, position}, which may be past the end.
  using Reader = absl::FunctionRef<Item(absl::Span<const Value> buffers,
                                        const std::vector<Index>& at)>;
  using Writer = absl::FunctionRef<void(absl::Span<const Value> buffers,
                                        const std::vector<Index>& at, Item)>;

  SortingNetwork(const ItemOrder& order, Index rows, Index length,
                 const Target& target, Builder& b);

  bool RowFitsInTile() const { return row_fits_; }
  // For such rows: one loop with those inputs and outputs, and no scratch.
  std::vector<Value> SortInTiles(LoopSpec loop, Reader read,
                                 Writer write) const;
  // For any: one kernel, launched several times, sorts tensors of words.
  Item SortInRounds(Item words) const;

 private:
  class Tile;

  Value StridedBits(Value top) const;
  Item Round(Item words, Value phase, Value top) const;

  const ItemOrder& order_;
  const Index rows_;
  const Index length_;
  Builder& b_;
  // Each of these is the logarithm of a number of items.
  int radix_bits_;  // Those that a thread holds in registers.
  int tile_bits_;
  int row_bits_;           // The part of a tile that one row takes.
  int most_strided_bits_;  // The pieces that a tile may be gathered from.
  int least_lines_;        // Of a tile, each with as many items as the radix.
  int line_pitch_;
  bool row_fits_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SORTING_SORTING_NETWORK_H_
