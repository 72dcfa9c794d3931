// What the passes that move one kernel into another need to know of both.

#ifndef GRAFT_REWRITE_FUSION_BUFFER_USES_H_
#define GRAFT_REWRITE_FUSION_BUFFER_USES_H_

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/op.h"

namespace graft::fusion {

// The host-level ops that use the buffer or a view of it, once for each use.
std::vector<Op*> HostUsers(Value buffer);

// The host's buffers that an op uses, at any depth.
struct Footprint {
  explicit Footprint(Op& root);

  bool Overwrites(const Footprint& other) const;
  // Several ops may name one global, which hides what depends on it.
  bool HasGlobal() const;

  absl::flat_hash_set<Value> used;
  absl::flat_hash_set<Value> written;
};

// How a kernel's iterations count through the whole of a buffer.
struct Layout {
  // Empty unless they do, at that access.
  static std::optional<Layout> Of(const Op& kernel, const Op& access);
  // The kernel's variables in the iteration for the element of another access.
  Substitution IterationFor(const Op& access) const;

  std::vector<Index> variables;  // From the slowest axis to the fastest.
  std::vector<Index> extents;
};

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_BUFFER_USES_H_
