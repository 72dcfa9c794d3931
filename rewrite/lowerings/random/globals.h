// The globals that lowerings add to a module.

#ifndef GRAFT_REWRITE_LOWERINGS_RANDOM_GLOBALS_H_
#define GRAFT_REWRITE_LOWERINGS_RANDOM_GLOBALS_H_

#include "absl/status/statusor.h"
#include "graft/ir/builder.h"

namespace graft {

// The buffer of a global, which is added to the module on first use. One that
// exists keeps its value; any other symbol of that name is an error.
absl::StatusOr<Value> UseGlobal(const Global& global, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_RANDOM_GLOBALS_H_
