// Small questions that several passes ask of kernels and control ops.

#ifndef GRAFT_REWRITE_OP_QUERIES_H_
#define GRAFT_REWRITE_OP_QUERIES_H_

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "graft/ir/op.h"

namespace graft {

// The host-level op that is or holds the op.
Op& HostAncestor(Op& op);

// The size of all the allocs in the op's regions.
Index AllocatedBytes(const Op& op);

// Of a load or store: the root of its buffer, and its row-major offset.
Value AccessedRoot(const Op& access);
Index AccessedOffset(const Op& access, const Substitution& substitution = {});

// True if the product of some of the loop's extents is positive only if they
// all are. Two negative ones would make iterations out of none.
bool CanMultiplyExtents(const Op& loop, absl::Span<const Index> extents);

// True if one of the conditions is sure to fail.
bool AnyIsNegative(absl::Span<const Index> conditions);

// The scalar that picks the path of a while, case or if.
Value SelectorOf(const Op& control);

// True if another root buffer may be the same memory: several ops may name one
// global.
bool MayHaveAlias(Value root);

// The root buffers of the kernel whose contents may change while it runs.
absl::flat_hash_set<Value> ChangingBuffers(const Op& kernel);

}  // namespace graft

#endif  // GRAFT_REWRITE_OP_QUERIES_H_
