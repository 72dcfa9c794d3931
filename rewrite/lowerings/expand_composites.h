// Rewrites composite ops, compare_type and long concatenations in terms of the
// ops that backends know.

#ifndef GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_
#define GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status ExpandComposites(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_
