// Finds ops that compute what an earlier op already has.

#ifndef GRAFT_REWRITE_ENGINE_VALUE_NUMBERING_H_
#define GRAFT_REWRITE_ENGINE_VALUE_NUMBERING_H_

#include <cstddef>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/op.h"

namespace graft {

// The ops that are in scope at some point of a walk in program order.
//
// A kernel's body, or another region below host level, never reuses an outer
// value: that would turn a register into a tensor in memory.
class ValueNumbering {
 public:
  // An earlier op with the same results; or null, and `op` is now known. Its
  // operands must then stay as they are.
  const Op* FindOrAdd(Op& op);
  // For an op that is erased or goes out of scope.
  void Forget(Op& op);

 private:
  struct Hash {
    size_t operator()(Op* op) const;
  };
  struct Equivalent {
    bool operator()(const Op* a, const Op* b) const;
  };

  absl::flat_hash_set<Op*, Hash, Equivalent> known_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_VALUE_NUMBERING_H_
