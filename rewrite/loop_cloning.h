// Copies a loop, or one iteration of it.

#ifndef GRAFT_REWRITE_LOOP_CLONING_H_
#define GRAFT_REWRITE_LOOP_CLONING_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/cloner.h"

namespace graft {

// Copies the loop with other dimensions and no buffer operands, and maps its
// results. `body` copies the body, whose accumulators are mapped by then.
void CloneWithDims(const Op& loop, std::vector<LoopDim> dims, Cloner& cloner,
                   absl::FunctionRef<std::vector<Value>()> body);

// Copies one iteration, which maps the accumulators to their next values.
std::vector<Value> CloneIteration(const LoopView& loop,
                                  absl::Span<const Value> accumulators,
                                  Cloner& cloner);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOOP_CLONING_H_
