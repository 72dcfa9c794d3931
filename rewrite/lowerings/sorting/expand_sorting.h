// The expansions of sort and top_k, into loops.

#ifndef GRAFT_REWRITE_LOWERINGS_SORTING_EXPAND_SORTING_H_
#define GRAFT_REWRITE_LOWERINGS_SORTING_EXPAND_SORTING_H_

#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/target.h"

namespace graft {

Replacement ExpandSort(const Match& m, Builder& b, const Target& target);
Replacement ExpandTopK(const Match& m, Builder& b, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SORTING_EXPAND_SORTING_H_
