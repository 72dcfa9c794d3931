// The form in which kernels are analysed and scheduled:
//
// - Every loop is a `loop` with no inputs or outputs, whose dimensions are all
//   parallel or all reductions, and run from 0 in steps of 1.
// - The outermost loop is parallel, though perhaps with no dimension.
// - Dimensions are as few as the accesses allow, and none has size 1.
// - Every access is to a buffer of rank 1, and no name is declared twice.
// - The kernel's own arrays have views only of other element types.

#ifndef GRAFT_REWRITE_SCHEDULE_NORMAL_FORM_H_
#define GRAFT_REWRITE_SCHEDULE_NORMAL_FORM_H_

#include "graft/ir/builder.h"

namespace graft {

// Each adds a new kernel with the builder, and returns it, or null on an error.
Op* Normalize(Op& kernel, const Substitution& substitution, Builder& builder);
// For a kernel in normal form: gives each loop at most one dimension.
Op* FlattenLoops(Op& kernel, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_NORMAL_FORM_H_
