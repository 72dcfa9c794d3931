// split-complex: inside loops, a complex value becomes its real and imaginary
// parts, and a complex buffer becomes a real one with a last dimension of 2.

#ifndef GRAFT_REWRITE_LOWERINGS_SPLIT_COMPLEX_H_
#define GRAFT_REWRITE_LOWERINGS_SPLIT_COMPLEX_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"
#include "graft/rewrite/pass.h"

namespace graft {

absl::Status SplitComplex(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SPLIT_COMPLEX_H_
