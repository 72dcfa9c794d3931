// The expansions of gather, scatter, dynamic slices and windows, into reindex,
// reduce and loop ops.

#ifndef GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_INDEXING_H_
#define GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_INDEXING_H_

#include <vector>

#include "graft/ir/axes.h"
#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/pass.h"

namespace graft {

Replacement ExpandDynamicSlice(const Match& m, Builder& b);
Replacement ExpandGather(const Match& m, Builder& b);

Replacement ExpandDynamicUpdateSlice(const Match& m, Builder& b);
Replacement ExpandScatter(const Match& m, Builder& b, const Target& target);

// For a reduce_window whose windows are all the prefixes, or all the suffixes,
// of one axis. Declines any other.
Replacement ExpandCumulative(const Match& m, Builder& b, const Target& target);
Replacement ExpandReduceWindow(const Match& m, Builder& b);
Replacement ExpandSelectAndScatter(const Match& m, Builder& b);

// One tensor for each place in the index vectors, without their axis.
std::vector<Value> IndexComponents(Value indices, const SliceNumbers& numbers);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_INDEXING_EXPAND_INDEXING_H_
