// The expansion of convolution.

#ifndef GRAFT_REWRITE_LOWERINGS_PRODUCTS_EXPAND_CONVOLUTION_H_
#define GRAFT_REWRITE_LOWERINGS_PRODUCTS_EXPAND_CONVOLUTION_H_

#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/pass.h"

namespace graft {

// A dot_general of the kernel with the input's windows, which are a reindex.
Replacement ExpandConvolution(const Match& match, Builder& b,
                              const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_PRODUCTS_EXPAND_CONVOLUTION_H_
