// Turns a test program's constants into inputs.

#ifndef GRAFT_TOOLS_CHECK_LIFT_CONSTANTS_H_
#define GRAFT_TOOLS_CHECK_LIFT_CONSTANTS_H_

#include <vector>

#include "graft/ir/module.h"
#include "graft/ir/tensor.h"

namespace graft::command {

// Makes inputs of the constants that hold data, so that nothing is folded, and
// returns their values. The initial values of reductions stay constants, and so
// do scalars where they are used in a region.
std::vector<Tensor> LiftConstants(Function& function);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_LIFT_CONSTANTS_H_
