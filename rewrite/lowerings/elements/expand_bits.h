// The composite ops that work on their operands' bits.

#ifndef GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_BITS_H_
#define GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_BITS_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/engine/rule.h"

namespace graft {

Replacement ExpandMulhi(const Match& m, Builder& b);
Replacement ExpandNextAfter(const Match& m, Builder& b);
Replacement ExpandReducePrecision(const Match& m, Builder& b);
Replacement ExpandReinterpret(const Match& m, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_BITS_H_
