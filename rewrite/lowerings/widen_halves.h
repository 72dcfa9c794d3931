// widen-halves: inside loops, f16 and bf16 are computed in f32. Each op still
// rounds to its own type, but a reduction rounds only once, at its end.

#ifndef GRAFT_REWRITE_LOWERINGS_WIDEN_HALVES_H_
#define GRAFT_REWRITE_LOWERINGS_WIDEN_HALVES_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status WidenHalves(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_WIDEN_HALVES_H_
