#include "graft/rewrite/merging/merged_kernel.h"

#include <algorithm>
#include <utility>

#include "graft/ir/builder.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/merging/cost.h"
#include "graft/rewrite/merging/joining.h"
#include "graft/rewrite/merging/lookahead.h"
#include "graft/rewrite/merging/promotion.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/merging/unrolling.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {

namespace merging {
namespace {

// Not worth a loop, even if lanes could share it.
constexpr UnrollLimits kTinyLoops = {.ops = 64, .iterations = 2};

// Straight-line code is slow to compile, and must make up for that.
constexpr double kLeastGain = 1.2;

// More would not fit the registers, and are slow to compile.
constexpr int kMaxCarriedScalars = 64;
constexpr int kMaxBatchedAccesses = 200;
// Joining and unrolling put hand-written loops' arrays side by side on a stack.
constexpr int64_t kMaxStackBytes = 256 << 10;

// A kernel that each step replaces by a better copy. It is erased unless kept.
class Draft {
 public:
  Draft(Op& joined, const UnrollLimits& limits, Builder& b)
      : kernel_(UnrollInnerLoops(joined, limits, b)), b_(b) {
    Apply(PromoteArrays);
    if (b_.ok()) b_.Fail(ApplyRules(kernel_->region(), SimplificationRules()));
    if (b_.ok() && kernel_->Contains(kControl)) Apply(NumberTrips);
    if (!IsBatched()) Apply(LookAhead);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (kernel_ != nullptr) kernel_->Erase();
  }

  bool IsBatched() const {
    return b_.ok() && !LoopView(*kernel_).dims().empty();
  }
  bool IsUnwieldy() const {
    int accesses = 0;
    int carried = 0;
    kernel_->Walk([&](Op& op) {
      accesses += IsAccess(op) ? 1 : 0;
      carried = std::max(carried, op.num_results());
    });
    return carried > kMaxCarriedScalars ||
           (IsBatched() && accesses > kMaxBatchedAccesses);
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
void AddBestForm(Op& joined, const Target& target, Builder& b) {
  if (UnrolledOps({}, joined.region()).value_or(kMaxUnrolledOps + 1) >
      kMaxUnrolledOps)
    return Draft(joined, kTinyLoops, b).Keep();
  Draft straight(joined, {kMaxUnrolledOps}, b);
  if (!b.ok() || (straight.IsBatched() && !straight.IsUnwieldy()))
    return straight.Keep();
  Draft rolled(joined, kTinyLoops, b);
  if (!b.ok() || straight.IsUnwieldy() ||
      rolled.Cost(target) < kLeastGain * straight.Cost(target))
    return rolled.Keep();
  straight.Keep();
}

}  // namespace

absl::StatusOr<bool> ReplaceByKernel(absl::Span<Op* const> ops,
                                     const Partition& partition,
                                     const Target& target) {
  Builder b(*ops.back());
  Op* joined = JoinKernels(ops, partition, b);
  GRAFT_RETURN_IF_ERROR(b.status());
  if (joined == nullptr) return false;
  AddBestForm(*joined, target, b);
  GRAFT_RETURN_IF_ERROR(b.status());
  joined->Erase();
  if (Op& merged = *b.previous();
      !ProveAtMost(AllocatedBytes(merged), kMaxStackBytes)) {
    merged.Erase();
    return false;
  }
  for (Op* op : ops) op->Erase();
  return true;
}

}  // namespace merging

}  // namespace graft
