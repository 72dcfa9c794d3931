#include "graft/rewrite/merging/merged_kernel.h"

#include <utility>

#include "graft/ir/builder.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/merging/frozen_loops.h"
#include "graft/rewrite/merging/joining.h"
#include "graft/rewrite/merging/promotion.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/merging/unrolling.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {

namespace merging {
namespace {

// Not worth a loop, even if lanes could share it.
constexpr UnrollLimits kTinyLoops = {.ops = 64, .iterations = 2};

// A kernel that each step replaces by a better copy.
class Draft {
 public:
  Draft(Op& kernel, Builder& b) : kernel_(&kernel), b_(b) {}

  Op& kernel() const { return *kernel_; }

  void Scalarize(bool keeps_vectors) {
    const bool fits =
        UnrolledOps({}, kernel_->region()).value_or(kMaxUnrolledOps + 1) <=
        kMaxUnrolledOps;
    Become(UnrollInnerLoops(
        *kernel_,
        fits && !keeps_vectors ? UnrollLimits{kMaxUnrolledOps} : kTinyLoops,
        b_));
    Become(PromoteArrays(*kernel_, b_));
    Simplify();
  }

  void Number() { Become(NumberTrips(*kernel_, b_)); }

 private:
  void Become(Op* successor) {
    if (successor != nullptr) std::exchange(kernel_, successor)->Erase();
  }

  void Simplify() {
    if (b_.ok()) b_.Fail(ApplyRules(kernel_->region(), SimplificationRules()));
  }

  Op* kernel_;
  Builder& b_;
};

}  // namespace

absl::StatusOr<bool> ReplaceByKernel(absl::Span<Op* const> ops,
                                     const Partition& partition,
                                     bool keeps_vectors) {
  Builder b(*ops.back());
  Op* joined = JoinKernels(ops, partition, b);
  GRAFT_RETURN_IF_ERROR(b.status());
  if (joined == nullptr) return false;
  Draft draft(*joined, b);
  draft.Scalarize(keeps_vectors && !partition.is_batched());
  GRAFT_RETURN_IF_ERROR(b.status());
  if (partition.splits_conditions() && !ThawLoops(draft.kernel())) {
    draft.kernel().Erase();
    return false;
  }
  if (ops.back()->Has(kControl)) draft.Number();
  GRAFT_RETURN_IF_ERROR(b.status());
  for (Op* op : ops) op->Erase();
  return true;
}

}  // namespace merging

}  // namespace graft
