// Turns one planned kernel into a `loop` op.

#ifndef GRAFT_REWRITE_FUSION_KERNEL_LOWERING_H_
#define GRAFT_REWRITE_FUSION_KERNEL_LOWERING_H_

#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/fusion/fusion_plan.h"

namespace graft {

namespace fusion {

// `buffer_of` gives the buffer of each value that the kernel loads or stores.
void LowerKernel(const Kernel& kernel,
                 absl::FunctionRef<Value(Value)> buffer_of, Builder& builder);

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_KERNEL_LOWERING_H_
