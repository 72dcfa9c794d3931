// From a library op in a plan to a call in the terms of BLAS and LAPACK.

#ifndef GRAFT_BACKENDS_LIBRARY_CALL_H_
#define GRAFT_BACKENDS_LIBRARY_CALL_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/device.h"
#include "graft/backends/plan.h"

namespace graft {

// The step, with no addresses yet; or none, if it has nothing to do.
absl::StatusOr<std::optional<Step>> ResolveLibraryCall(
    const Plan::LibraryCall& call, const Bindings& symbols);

// `operands` are the positions in `buffers` of the op's operands.
void SetLibraryAddresses(Step& step, absl::Span<const int> operands,
                         absl::Span<void* const> buffers);

}  // namespace graft

#endif  // GRAFT_BACKENDS_LIBRARY_CALL_H_
