#include "graft/rewrite/merging/merged_kernel.h"

#include <utility>

#include "graft/ir/builder.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/merging/cost.h"
#include "graft/rewrite/merging/frozen_loops.h"
#include "graft/rewrite/merging/joining.h"
#include "graft/rewrite/merging/lookahead.h"
#include "graft/rewrite/merging/promotion.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/merging/unrolling.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {

namespace merging {
namespace {

// Not worth a loop, even if lanes could share it.
constexpr UnrollLimits kTinyLoops = {.ops = 64, .iterations = 2};

// Straight-line code is slow to compile, and must make up for that.
constexpr double kLeastGain = 1.2;

// A kernel that each step replaces by a better copy. It is erased unless kept.
class Draft {
 public:
  Draft(Op& joined, const UnrollLimits& limits, Builder& b)
      : kernel_(UnrollInnerLoops(joined, limits, b)), b_(b) {
    Apply(PromoteArrays);
    if (b_.ok()) b_.Fail(ApplyRules(kernel_->region(), SimplificationRules()));
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (kernel_ != nullptr) kernel_->Erase();
  }

  // Returns false if the members can't run their loops apart after all.
  bool FinishLoops(const Partition& partition) {
    if (!b_.ok() || (partition.splits_conditions() && !ThawLoops(*kernel_)))
      return false;
    if (kernel_->Contains(kControl)) Apply(NumberTrips);
    if (!partition.is_batched()) Apply(LookAhead);
    return b_.ok();
  }

  double Cost(const Target& target) const {
    return SharedCost(kernel_->region(), target);
  }
  void Keep() { kernel_ = nullptr; }

 private:
  void Apply(Op* (*step)(Op&, Builder&)) {
    if (Op* successor = b_.ok() ? step(*kernel_, b_) : nullptr)
      std::exchange(kernel_, successor)->Erase();
  }

  Op* kernel_;
  Builder& b_;
};

// A batch has work for all lanes and threads, so straight-line code suits it
// best.
bool AddBestForm(Op& joined, const Partition& partition, const Target& target,
                 Builder& b) {
  const bool fits =
      UnrolledOps({}, joined.region()).value_or(kMaxUnrolledOps + 1) <=
      kMaxUnrolledOps;
  Draft first(joined, fits ? UnrollLimits{kMaxUnrolledOps} : kTinyLoops, b);
  if (!first.FinishLoops(partition)) return false;
  if (fits && !partition.is_batched()) {
    Draft rolled(joined, kTinyLoops, b);
    if (rolled.FinishLoops(partition) &&
        rolled.Cost(target) < kLeastGain * first.Cost(target)) {
      rolled.Keep();
      return true;
    }
  }
  first.Keep();
  return true;
}

}  // namespace

absl::StatusOr<bool> ReplaceByKernel(absl::Span<Op* const> ops,
                                     const Partition& partition,
                                     const Target& target) {
  Builder b(*ops.back());
  Op* joined = JoinKernels(ops, partition, b);
  const bool is_added =
      joined != nullptr && AddBestForm(*joined, partition, target, b);
  GRAFT_RETURN_IF_ERROR(b.status());
  if (joined != nullptr) joined->Erase();
  for (size_t i = 0; is_added && i < ops.size(); ++i) ops[i]->Erase();
  return is_added;
}

}  // namespace merging

}  // namespace graft
