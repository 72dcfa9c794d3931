// Small questions that several passes ask of kernels and control ops.

#ifndef GRAFT_REWRITE_OP_QUERIES_H_
#define GRAFT_REWRITE_OP_QUERIES_H_

#include "absl/container/flat_hash_set.h"
#include "graft/ir/op.h"

namespace graft {

// True if the op, or one in its regions, has the opcode.
bool HasOp(Op& op, Opcode opcode);

// The scalar that picks the path of a while, case or if.
Value SelectorOf(const Op& control);

// True if another root buffer may be the same memory: several ops may name one
// global.
bool MayHaveAlias(Value root);

// The root buffers of the kernel whose contents may change while it runs.
absl::flat_hash_set<Value> ChangingBuffers(const Op& kernel);

}  // namespace graft

#endif  // GRAFT_REWRITE_OP_QUERIES_H_
