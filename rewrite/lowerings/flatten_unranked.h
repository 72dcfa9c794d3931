// Moves elementwise ops on tensors of unknown rank to rank 1, between reshapes.

#ifndef GRAFT_REWRITE_LOWERINGS_FLATTEN_UNRANKED_H_
#define GRAFT_REWRITE_LOWERINGS_FLATTEN_UNRANKED_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status FlattenUnranked(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_FLATTEN_UNRANKED_H_
