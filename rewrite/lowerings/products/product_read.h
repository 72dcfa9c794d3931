// Where a generated product finds the elements of a factor, without a copy.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_READ_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_READ_H_

#include <optional>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/rewrite/lowerings/products/dot_factor.h"

namespace graft {

// A tensor's element, in terms of variables that stand for a position.
struct Read {
  // The same element in the earliest tensor where it is still a linear function
  // of the variables: before transposes, slices, broadcasts and reshapes.
  Read BeforeMoves() const;
  // Windows that slide in fixed steps are plain accesses to their input, once
  // that is padded as far as they reach. Empty if `data` is not such windows.
  std::optional<Read> ThroughWindows() const;
  // The step in memory along the last of `variables` that moves at all.
  std::optional<Index> StrideAlong(const std::vector<Index>& variables) const;
  bool IsContiguousAlong(const std::vector<Index>& variables) const {
    return StrideAlong(variables) == Index(1);
  }
  // The indices with each of `variables` replaced by its value.
  std::vector<Index> At(const std::vector<Index>& variables,
                        const std::vector<Index>& values) const;

  Value data;
  std::vector<Index> at;
};

// A variable for each axis of a factor, in its groups, or 0 for a size of 1.
struct FactorPosition {
  FactorPosition(const Factor& factor, Builder& b);

  const std::vector<Index>& free() const { return groups[1]; }
  const std::vector<Index>& contracting() const { return groups[2]; }
  std::vector<Index> all() const { return Joined(groups); }

  std::array<std::vector<Index>, 3> groups;
  Read read;  // Of the factor's own value.
};

// The factor with its axes in that order.
Value Arranged(const Factor& factor, const Factor::Axes& order);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_READ_H_
