// Repeats an elementwise op on operands of another shape.

#ifndef GRAFT_REWRITE_RULES_REBUILD_H_
#define GRAFT_REWRITE_RULES_REBUILD_H_

#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// The operands have one shape, or are scalars.
Value RebuildElementwise(const Op& op, std::vector<Value> operands,
                         Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_RULES_REBUILD_H_
