// Lets a copy take over the memory of its source, if nothing reads that later.
// This is what makes an update in place.

#ifndef GRAFT_REWRITE_FUSION_COPY_ELISION_H_
#define GRAFT_REWRITE_FUSION_COPY_ELISION_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graft/ir/builder.h"

namespace graft::fusion {

// Adds a kernel that copies the buffer, and returns the new alloc.
Value CopyBuffer(Value source, absl::string_view reason, Builder& b);

// For one host-level block. Only after fusion is it known which kernels read a
// buffer, and in what order.
class CopyElision {
 public:
  // `inherited` are outer allocs whose contents nothing needs after the block.
  CopyElision(Block& block, absl::flat_hash_set<Value> inherited);

  // Before fusion: makes each copy of an alloc a kernel of its own.
  absl::Status SetCopiesAside();
  // After fusion: removes those kernels whose source is dead.
  absl::Status Elide();
  // After that: what each branch of a case in the block inherits.
  absl::flat_hash_set<Value> InheritedBy(Op& branching) const;

 private:
  void DelayCopies();
  bool IsDeadAfter(Value root, const Op& op) const;

  Block& block_;
  absl::flat_hash_set<Value> inherited_;
  absl::flat_hash_set<const Op*> copies_;
  absl::flat_hash_map<Value, const Op*> last_users_;
};

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_COPY_ELISION_H_
