// Turns rng_get_and_update_state into a load, an add and a store of the global
// rng_state.

#ifndef GRAFT_REWRITE_LOWERINGS_RANDOM_LOWER_RNG_STATE_H_
#define GRAFT_REWRITE_LOWERINGS_RANDOM_LOWER_RNG_STATE_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status LowerRngState(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_RANDOM_LOWER_RNG_STATE_H_
