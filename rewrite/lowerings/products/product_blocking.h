// How a tiled product is cut to fit a CPU's registers, caches and threads.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_BLOCKING_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_BLOCKING_H_

#include <cstdint>
#include <optional>

#include "graft/ir/element_type.h"
#include "graft/ir/index.h"
#include "graft/rewrite/lowerings/products/dot_factor.h"
#include "graft/rewrite/target.h"

namespace graft {

// With so few rows the time goes into reading the right factor, once.
inline constexpr int64_t kFewRows = 32;

// The stride between the right factor's rows, if each of them is contiguous.
using Pitch = std::optional<Index>;

// A *tile* of sums stays in registers. A *strip* is the right factor's columns
// under one tile. A *task* is the tiles that one thread takes at once.
struct ProductBlocking {
  static ProductBlocking Choose(const ProductSizes& sizes, ElementType element,
                                const Pitch& pitch, const ProductTile& tile);
  int64_t columns() const { return vectors * lanes; }

  int64_t lanes = 1;
  int64_t vectors = 1;  // Across one tile.
  int64_t rows = 1;     // Down one tile.
  int64_t tiles = 1;    // Down one task.
  int64_t strips = 1;   // Across one task.
  // This many tasks side by side follow one another, over the same rows. As one
  // task they would store in a burst that no arithmetic hides.
  int64_t panel = 1;
  // The right factor is copied first, so that each strip is contiguous.
  bool packs = false;
  // About this many terms go into all of a task's sums before the next do. 0
  // for all the terms at once.
  int64_t chunk = 0;
  // If tasks are few, up to this many share each sum, with at least
  // `terms_in_part` terms each.
  int64_t parts = 1;
  int64_t terms_in_part = 1;
};

// An estimate for one matrix, good enough to tell a b from (b' a')'.
double TiledCycles(const ProductSizes& sizes, ElementType element,
                   const Pitch& pitch, const ProductTile& tile);
// Likewise, for transposing that many elements.
double TransposeCycles(const Index& rows, const Index& columns);

// The size, at most `most`, of the fewest equal parts that cover `total`.
int64_t EvenShare(const Index& total, int64_t most);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_PRODUCT_BLOCKING_H_
