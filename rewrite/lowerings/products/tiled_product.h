// Large matrix products as generated code, a tile of registers at a time.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_TILED_PRODUCT_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_TILED_PRODUCT_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/lowerings/products/dot_factor.h"
#include "graft/rewrite/target.h"

namespace graft {

// The product, summed as `element`, with the shape [batch..., m, n]. The left
// factor is read where it lies, even if it is a convolution's windows.
Value TiledProduct(const Factor& left, const Factor& right, ElementType element,
                   const ProductTile& tile, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_TILED_PRODUCT_H_
