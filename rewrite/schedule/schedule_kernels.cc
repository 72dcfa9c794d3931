#include "graft/rewrite/schedule/schedule_kernels.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/schedule/access_grouping.h"
#include "graft/rewrite/schedule/cutting.h"
#include "graft/rewrite/schedule/interleaving.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/local_arrays.h"
#include "graft/rewrite/schedule/normal_form.h"
#include "graft/rewrite/schedule/overwriting.h"
#include "graft/rewrite/schedule/predication.h"
#include "graft/rewrite/schedule/schedule.h"
#include "graft/rewrite/schedule/splitting.h"
#include "graft/rewrite/schedule/staging.h"
#include "graft/rewrite/schedule/tiling.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

constexpr int kMaxMergedOps = 500;

// Drops what the sizes rule out, and whatever follows a variant that always
// runs.
std::vector<Variant> Reachable(std::vector<Variant> variants) {
  std::vector<Variant> reachable;
  for (Variant& variant : variants) {
    std::erase_if(variant.conditions, ProveNonNegative);
    const auto never_holds = [](const Index& condition) {
      return ProveAtMost(condition, -1);
    };
    if (std::any_of(variant.conditions.begin(), variant.conditions.end(),
                    never_holds))
      continue;
    if (reachable.emplace_back(std::move(variant)).conditions.empty()) break;
  }
  return reachable;
}

class Scheduler {
 public:
  // It leaves in `overwrites` those that every schedule allows.
  Scheduler(const Target& target, std::vector<Overwrite>& overwrites,
            Builder& b)
      : target_(target), overwrites_(overwrites), b_(b) {}

  // `kernel` is in normal form, lies before the builder's place, and is erased.
  void Emit(Op& kernel, bool is_part) {
    KernelFacts facts = FactsOf(kernel);
    if (facts.root.Iterations() == 0) return kernel.Erase();
    facts.is_part = is_part;
    const std::vector<Variant> variants =
        target_.choose_schedules ? Reachable(target_.choose_schedules(facts))
                                 : std::vector<Variant>(1);
    if (variants.empty() || !variants.back().conditions.empty()) {
      return b_.Fail(Internal("the target '", target_.name,
                              "' has no schedule for some sizes"));
    }
    // Straight-line kernels may have merged since they were normalised.
    if (variants.size() == 1 && variants[0].assumptions.empty() &&
        !LoopView(kernel).dims().empty()) {
      return Apply(&kernel, variants[0].schedule, facts.root.Cycles());
    }
    EmitVariants(kernel, variants, facts.root.Cycles());
    kernel.Erase();
  }

 private:
  void EmitVariants(Op& kernel, absl::Span<const Variant> variants,
                    const Index& cycles) {
    if (variants.size() == 1) {
      return Apply(Normalize(kernel, variants[0].assumptions, b_),
                   variants[0].schedule, cycles);
    }
    OpSpec when = {Opcode::kWhen, {}, {{"where", variants[0].conditions}}};
    for (const auto branch : {variants.first(1), variants.subspan(1)}) {
      when.regions.push_back(b_.Region({}, [&](auto) {
        EmitVariants(kernel, branch, cycles);
        return std::vector<Value>();
      }));
    }
    b_.Create(std::move(when));
  }

  // Replaces `own`.
  void Apply(Op* own, const Schedule& schedule, const Index& cycles) {
    if (own == nullptr) return;
    if (schedule.cut.chunk != 0) {
      EmitParts(CutKernel(*own, schedule.cut, b_));
    } else if (schedule.tiling.size != 0) {
      EmitParts({TileKernel(*own, schedule.tiling, b_)});
    } else {
      if (schedule.flatten) Exchange(own, FlattenLoops(*own, b_));
      if (own == nullptr) return;
      KeepSafe(*own, schedule, overwrites_);
      if (own->Contains(kControl)) Exchange(own, Predicate(*own, schedule, b_));
      if (own == nullptr) return;
      if (schedule.staging.longest_row > 0)
        b_.Fail(StageRows(*own, schedule.staging));
      b_.Fail(ShareMemory(*own, schedule));
      if (Op* made = SplitLoops(*own, schedule, WorkOf(cycles, schedule), b_)) {
        b_.Fail(CoalesceStridedAccesses(*made));
        b_.Fail(GroupAccesses(*made, schedule.grouping));
      }
    }
    own->Erase();
  }

  void EmitParts(const std::vector<Op*>& parts) {
    for (Op* part : parts) {
      if (!b_.ok()) return;
      Exchange(part, Normalize(*part, {}, b_));
      if (part == nullptr) return;
      Emit(*part, /*is_part=*/true);
    }
  }

  static void Exchange(Op*& op, Op* successor) {
    std::exchange(op, successor)->Erase();
  }

  static Index WorkOf(const Index& scalar_cycles, const Schedule& schedule) {
    int lanes = 1;
    for (const auto& [name, split] : schedule.splits)
      lanes = std::max(lanes, split.lanes);
    const Index work = FloorDiv(scalar_cycles, lanes);
    return work.Overflowed() ? Index(int64_t{1} << 40) : work;
  }

  const Target& target_;
  std::vector<Overwrite>& overwrites_;
  Builder& b_;
};

// The number of ops, if the kernel is straight-line code.
std::optional<int> ScalarOps(const Op& kernel) {
  if (!LoopView(kernel).dims().empty()) return std::nullopt;
  int count = 0;
  for (const Op& op : kernel.region()) {
    if (op.Contains(kLoop | kControl)) return std::nullopt;
    ++count;
  }
  return count;
}

// A launch costs more than all of such a kernel's work.
void MergeScalarKernels(Block& body) {
  Op* open = nullptr;
  int open_ops = 0;
  for (Op& op : body) {
    if (op.num_regions() == 0 && !op.Has(kHasEffects)) continue;
    const std::optional<int> ops = op.Has(kLoop) ? ScalarOps(op) : std::nullopt;
    if (ops && open != nullptr && open_ops + *ops <= kMaxMergedOps) {
      // It moves down, past what the new ops may use.
      for (Op& inner : op.region()) {
        if (!inner.Has(kTerminator)) inner.MoveBefore(*open->region().back());
      }
      open->MoveBefore(op);
      op.Erase();
      open_ops += *ops;
    } else {
      open = ops ? &op : nullptr;
      open_ops = ops.value_or(0);
    }
  }
}

absl::Status ScheduleKernel(Op& kernel, const Target& target,
                            std::vector<Overwrite>& overwrites) {
  Builder b(kernel);
  b.SetInsertionPoint(*kernel.block(), kernel.next());
  Scheduler(target, overwrites, b).Emit(kernel, /*is_part=*/false);
  // Splitting multiplies out a program's own indices. Any other error is a
  // fault.
  if (b.ok() || absl::StrContains(b.status().message(), "overflows 64 bits"))
    return b.status();
  return Internal(b.status().message());
}

// A kernel takes all its steps while it is in the caches. Straight-line ones
// wait for their neighbours.
absl::Status ScheduleBlock(Block& block, const Target& target) {
  Overwriter overwriter(block);
  for (Op& op : block) {
    if (!op.Has(kLoop)) continue;
    const auto is_tensor = [](Value value) { return !value.type().is_buffer; };
    if (std::any_of(op.operands().begin(), op.operands().end(), is_tensor)) {
      return op.location().Annotate(Invalid(
          "loop: it still works on tensors; run bufferize-loops first"));
    }
    Builder b(op);
    Op* kernel = Normalize(op, {}, b);
    if (kernel == nullptr) return b.status();
    std::vector<Overwrite> overwrites = overwriter.Candidates(op, *kernel);
    op.Erase();
    if (ScalarOps(*kernel)) continue;
    GRAFT_RETURN_IF_ERROR(ScheduleKernel(*kernel, target, overwrites));
    for (const Overwrite& overwrite : overwrites)
      GRAFT_RETURN_IF_ERROR(overwriter.Apply(overwrite));
  }
  MergeScalarKernels(block);
  std::vector<Overwrite> none;
  for (Op& op : block) {
    if (op.Has(kLoop)) GRAFT_RETURN_IF_ERROR(ScheduleKernel(op, target, none));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ScheduleKernels(Module& module, const Target& target) {
  for (const auto& function : module.functions()) {
    for (Block* block : HostBlocks(function->body()))
      GRAFT_RETURN_IF_ERROR(ScheduleBlock(*block, target));
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
