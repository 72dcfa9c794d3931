// Large matrix products as generated code, a tile of registers at a time.

#ifndef GRAFT_REWRITE_LOWERINGS_TILED_PRODUCT_H_
#define GRAFT_REWRITE_LOWERINGS_TILED_PRODUCT_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/lowerings/dot_factor.h"
#include "graft/rewrite/target.h"

namespace graft {

// True for real products whose depth, the number of terms in each sum, is
// static and short enough for a strip of the right factor to stay in the cache.
bool TilesSuit(ElementType element, const Index& depth,
               const ProductTile& tile);
// The same, and that the factors' shapes allow it.
bool CanTileProduct(const Factor& left, const Factor& right,
                    ElementType element, const ProductTile& tile);

// The product, summed as `element`, with the shape [batch..., m, n]. The left
// factor is read where it lies, even if it is a convolution's windows.
Value TiledProduct(const Factor& left, const Factor& right, ElementType element,
                   const ProductTile& tile, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_TILED_PRODUCT_H_
