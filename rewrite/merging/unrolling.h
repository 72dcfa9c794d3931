// Turns a kernel's short inner loops into straight-line code.

#ifndef GRAFT_REWRITE_MERGING_UNROLLING_H_
#define GRAFT_REWRITE_MERGING_UNROLLING_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "graft/ir/builder.h"

namespace graft {

namespace merging {

// The ops in the block, as it stands.
int64_t RolledOps(const Block& block);
// At most how many ops a loop over `dims` runs, if that is known. The bodies of
// control ops count once.
std::optional<int64_t> UnrolledOps(absl::Span<const LoopDim> dims,
                                   const Block& body);

// A loop is unrolled if it is within either limit.
struct UnrollLimits {
  int64_t ops;
  int64_t iterations = 1;
};

// Adds a copy of the kernel, and returns it, or null on an error.
Op* UnrollInnerLoops(Op& kernel, const UnrollLimits& limits, Builder& b);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_UNROLLING_H_
