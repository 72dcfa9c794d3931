// In a reduction over all pairs of rows, as for distances, each short row is
// read once for every row of the other side. Transposed, one side lies along
// the lanes or threads, and no sum has to cross them.

#ifndef GRAFT_REWRITE_FUSION_RELAYOUT_H_
#define GRAFT_REWRITE_FUSION_RELAYOUT_H_

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft::fusion {

// Stores the transposes of those operands, in one host-level block.
absl::Status TransposeReusedRows(Block& block);

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_RELAYOUT_H_
