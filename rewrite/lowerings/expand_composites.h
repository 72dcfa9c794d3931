// Rewrites composite ops, compare_type and long concatenations in terms of the
// ops that backends know.

#ifndef GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_
#define GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status ExpandComposites(Module& module, const Target& target);

// A signed integer that orders as IEEE 754's totalOrder orders the float.
Value TotalOrderKey(Value x);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_EXPAND_COMPOSITES_H_
