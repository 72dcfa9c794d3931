// The lower-dots pass.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_LOWER_DOTS_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_LOWER_DOTS_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/lowerings/products/dot_factor.h"
#include "graft/rewrite/pass.h"

namespace graft {

enum class ProductForm : uint8_t {
  kSum,     // A reduce, which fuses with its neighbours.
  kNarrow,  // See narrow_product.h.
  kTiles,   // See tiled_product.h.
  kLibrary,
};

// How a product with results of that type is computed. A size that is not known
// counts as large.
ProductForm FormOf(const ProductSizes& sizes, ElementType result,
                   const Target& target);

// Turns each dot_general into its form.
absl::Status LowerDots(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_LOWER_DOTS_H_
