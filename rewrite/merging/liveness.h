// Who else needs a host buffer that some ops use.

#ifndef GRAFT_REWRITE_MERGING_LIVENESS_H_
#define GRAFT_REWRITE_MERGING_LIVENESS_H_

#include <vector>

#include "absl/types/span.h"
#include "graft/ir/op.h"

namespace graft {

namespace merging {

// The op in `block` that is or holds `op`, if there is one.
Op* AncestorIn(const Block& block, Op* op);

// When other ops need the buffer's contents.
struct Liveness {
  bool before = false;
  bool after = false;
  // Empty too if the buffer is taken to be needed without a full search: it is
  // an outer block's, or its users are very many or very far away.
  std::vector<Op*> earlier_users = {};
};

// `ops` share a block, and run where the last of them stands.
Liveness LivenessOf(Value root, absl::Span<Op* const> ops);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_LIVENESS_H_
