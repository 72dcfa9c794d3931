// The operands of a dot_general, as batches of matrices.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_DOT_FACTOR_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_DOT_FACTOR_H_

#include <array>
#include <cstdint>
#include <vector>

#include "graft/ir/linear_algebra.h"
#include "graft/ir/op.h"

namespace graft {

// One operand, as a batch of matrices whose columns are summed over.
struct Factor {
  using Axes = std::vector<int64_t>;

  Factor(const Op& dot, int operand) : value(dot.operand(operand)) {
    const DotAxes axes =
        DotAxes::Of(dot.attributes(), operand == 0 ? "lhs" : "rhs");
    groups = {axes.batching, axes.Free(value.rank()), axes.contracting};
  }

  const Axes& batching() const { return groups[0]; }
  const Axes& free() const { return groups[1]; }
  const Axes& contracting() const { return groups[2]; }
  std::vector<Index> DimsOf(const Axes& axes) const {
    std::vector<Index> dims;
    for (const int64_t axis : axes) dims.push_back(value.dims()[axis]);
    return dims;
  }
  Index SizeOf(const Axes& axes) const { return Product(DimsOf(axes)); }

  Value value;
  std::array<Axes, 3> groups;
};

// Of a batch of products of [m, k] and [k, n] matrices.
struct ProductSizes {
  static ProductSizes Of(const Factor& left, const Factor& right) {
    return {left.SizeOf(left.batching()), left.SizeOf(left.free()),
            right.SizeOf(right.free()), left.SizeOf(left.contracting())};
  }

  Index batch;
  Index m;
  Index n;
  Index k;
};

template <typename T>
std::vector<T> Joined(const std::array<std::vector<T>, 3>& groups) {
  std::vector<T> all;
  for (const std::vector<T>& group : groups)
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_DOT_FACTOR_H_
