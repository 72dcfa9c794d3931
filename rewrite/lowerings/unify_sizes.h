// Gives sizes that the requirements make equal one name throughout the main
// function, so that later passes can see that they are equal.

#ifndef GRAFT_REWRITE_LOWERINGS_UNIFY_SIZES_H_
#define GRAFT_REWRITE_LOWERINGS_UNIFY_SIZES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status UnifySizes(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_UNIFY_SIZES_H_
