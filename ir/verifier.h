// Checks that a module is well formed.

#ifndef GRAFT_IR_VERIFIER_H_
#define GRAFT_IR_VERIFIER_H_

#include "absl/status/status.h"
#include "graft/ir/module.h"

namespace graft {

// Checks each op's types, that each value and index name is defined before its
// use, and the rules for buffers and loop bodies. Returns the first fault, with
// its location.
absl::Status Verify(const Module& module);

}  // namespace graft

#endif  // GRAFT_IR_VERIFIER_H_
