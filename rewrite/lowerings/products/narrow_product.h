// Products with few rows or few columns, for targets that have no tiles.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_NARROW_PRODUCT_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_NARROW_PRODUCT_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/lowerings/products/dot_factor.h"

namespace graft {

inline constexpr int64_t kMaxNarrowSize = 16;

inline bool IsNarrow(const Index& size) {
  return size.is_constant() && size.constant() <= kMaxNarrowSize;
}

// The product, summed as `element`, in the order [batch, m, n]. One loop reads
// the wide factor once, where it lies, with a sum for each row or column of the
// narrow one.
Value NarrowProduct(const Factor& left, const Factor& right,
                    ElementType element, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_NARROW_PRODUCT_H_
