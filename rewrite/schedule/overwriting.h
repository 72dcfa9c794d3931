// Lets a kernel write its result over an input that nothing reads later.
//
// The kernel is scheduled as if the two were apart, so sharing costs it no
// choice of schedule. They become one root buffer afterwards, and so one
// parameter, which is neither read-only nor promised to differ from itself.

#ifndef GRAFT_REWRITE_SCHEDULE_OVERWRITING_H_
#define GRAFT_REWRITE_SCHEDULE_OVERWRITING_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "graft/ir/op.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// Two allocs of one size.
struct Overwrite {
  Value input;
  Value result;
};

// For one host-level block.
class Overwriter {
 public:
  explicit Overwriter(const Block& block);

  // Inputs that die in the kernel, with results that are born in it. An
  // iteration reads only elements that it then writes. `kernel` is the normal
  // form of `original`, an op that the block had from the start.
  std::vector<Overwrite> Candidates(const Op& original, const Op& kernel) const;
  // Makes the result a view of the input.
  absl::Status Apply(const Overwrite& overwrite);

 private:
  // In positions of the block's ops.
  struct Life {
    int first;
    int last;
    bool is_swapped = false;
  };

  Life LifeOf(const Op& alloc) const;

  absl::flat_hash_map<const Op*, int> positions_;
  absl::flat_hash_map<Value, Life> lives_;
};

// For a kernel with candidates, or a part of it: drops those where, under this
// schedule, one thread might read an element and another write it.
void KeepSafe(const Op& kernel, const Schedule& schedule,
              std::vector<Overwrite>& overwrites);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_OVERWRITING_H_
