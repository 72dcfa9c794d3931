#include "graft/rewrite/merging/merge_kernels.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/merging/liveness.h"
#include "graft/rewrite/merging/merged_kernel.h"
#include "graft/rewrite/merging/partition.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/merging/unrolling.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/target.h"

namespace graft {

namespace merging {
namespace {

// These keep compile time and the number of parameters in bounds.
constexpr int64_t kMaxOpsInLoop = 6000;
constexpr int kMaxBuffers = 256;
constexpr int kMaxBatchesTried = 8;
constexpr size_t kMaxKernelsInRun = 24;
// Kernels that a run passes by, or takes in though they read nothing of it.
constexpr int kMaxStrangers = 4;
// Fewer members leave most lanes idle.
constexpr int64_t kSmallestBatch = 9;
// A member's part of one kernel. Beyond it a launch hardly counts, and the
// kernel is better off with a schedule of its own.
constexpr int64_t kMaxMemberWork = 1 << 13;
constexpr int64_t kMaxBlockWork = 1 << 17;
// Work that has no batch is repeated for each vector of members.
constexpr int64_t kFewMembers = 64;
constexpr int64_t kLittleRepeatedWork = 400;
// Unrolling may make a run of kernels this much more code.
constexpr int64_t kMaxGrowth = 4;

int64_t SizeOrMany(const Index& size) {
  return size.is_constant() ? size.constant() : int64_t{1} << 40;
}

// The sizes that a batch of the kernel might have: its first dimensions', or
// its last.
std::vector<Index> BatchSizesOf(const Op& kernel) {
  std::vector<Index> sizes;
  const auto add = [&](const Index& size) {
    if (size.IsSize() && SizeOrMany(size) >= kSmallestBatch &&
        std::find(sizes.begin(), sizes.end(), size) == sizes.end())
      sizes.push_back(size);
  };
  const std::vector<Index> extents = ExtentsOf(LoopView(kernel).dims());
  for (size_t count = 1; count <= extents.size(); ++count)
    add(Product(absl::MakeConstSpan(extents).first(count)));
  if (!extents.empty()) add(extents.back());
  return sizes;
}

Partition PartitionInto(const Index& size, Function& function) {
  return Partition(
      size == 1 ? 0 : Index::Variable(function.NewName("member"), 0, size));
}

std::optional<int64_t> MemberWork(const Op& kernel,
                                  const Partition& partition) {
  const Share* share = partition.ShareOf(kernel);
  return UnrolledOps(share != nullptr ? share->dims : LoopView(kernel).dims(),
                     kernel.region());
}

// ---- Loops and branches.

class ControlMerger {
 public:
  ControlMerger(Op& control, const Target& target)
      : control_(control), target_(target) {
    for (int i = 0; i < control.num_regions(); ++i) {
      for (Block* block : HostBlocks(control.region(i))) {
        for (Op& op : *block) {
          if (op.Has(kLoop)) kernels_.push_back(&op);
        }
      }
    }
  }

  absl::StatusOr<bool> Run() const {
    if (!IsSmallEnough()) return false;
    for (const Index& size : BatchSizes()) {
      Partition partition = PartitionInto(size, control_.block()->function());
      if (!partition.Add(control_) || !Pays(partition)) continue;
      const std::vector<Op*> ops = WithInitializers(partition);
      GRAFT_ASSIGN_OR_RETURN(const bool is_merged,
                             ReplaceByKernel(ops, partition, target_));
      if (is_merged) return true;
    }
    return false;
  }

 private:
  bool IsSmallEnough() const {
    int64_t ops = 0;
    for (const Op* kernel : kernels_) ops += RolledOps(kernel->region());
    return ops <= kMaxOpsInLoop;
  }

  // Those that the most kernels have come first, and then the largest.
  std::vector<Index> BatchSizes() const {
    // On the host, a branch passes a large tensor on without a copy.
    if (!IsHostLoop(control_)) return {Index(1)};
    std::vector<Index> sizes;
    absl::flat_hash_map<Index, int> kernels_with;
    for (const Op* kernel : kernels_) {
      for (const Index& size : BatchSizesOf(*kernel)) {
        if (++kernels_with[size] == 1) sizes.push_back(size);
      }
    }
    const auto rank = [&](const Index& size) {
      return std::pair(kernels_with.at(size), SizeOrMany(size));
    };
    std::stable_sort(
        sizes.begin(), sizes.end(),
        [&](const Index& a, const Index& b) { return rank(a) > rank(b); });
    if (sizes.size() > kMaxBatchesTried) sizes.resize(kMaxBatchesTried);
    sizes.emplace_back(1);
    return sizes;
  }

  bool Pays(const Partition& partition) const {
    const int64_t limit = target_.has_many_threads && !partition.is_batched()
                              ? kMaxBlockWork
                              : kMaxMemberWork;
    int64_t own = 0;
    int64_t repeated = 0;
    for (const Op* kernel : kernels_) {
      if (partition.TestsEachMember(*kernel)) continue;
      const std::optional<int64_t> work = MemberWork(*kernel, partition);
      if (!work || *work > limit) return false;
      (partition.ShareOf(*kernel) != nullptr ? own : repeated) += *work;
    }
    if (partition.buffers().size() > kMaxBuffers) return false;
    if (!partition.is_batched()) return true;
    return own > 0 && (target_.has_many_threads ||
                       SizeOrMany(partition.size()) <= kFewMembers ||
                       repeated <= std::max(own, kLittleRepeatedWork));
  }

  // Brings in the kernels that give the carried buffers their first values.
  // That saves launches, and shows where a counter starts.
  std::vector<Op*> WithInitializers(Partition& partition) const {
    std::vector<Op*> ops = {&control_};
    for (const Value root : std::vector(partition.buffers())) {
      if (!partition.UseOf(root).is_swapped) continue;
      const std::vector<Op*> users = LivenessOf(root, ops).earlier_users;
      if (users.size() != 1 || !users[0]->Is(Opcode::kLoop) ||
          !FillsFromInputs(*users[0], root))
        continue;
      Partition wider = partition;
      if (!wider.Add(*users[0]) ||
          wider.UseOf(root).stride != partition.UseOf(root).stride ||
          MemberWork(*users[0], wider).value_or(kMaxMemberWork + 1) >
              kMaxMemberWork)
        continue;
      partition = std::move(wider);
      ops.insert(ops.end() - 1, users[0]);
    }
    return ops;
  }

  // Nothing changes an input, so such a kernel may run later.
  static bool FillsFromInputs(const Op& kernel, Value root) {
    bool does = true;
    kernel.region().Walk([&](Op& op) {
      if (op.Is(Opcode::kStore)) {
        does &= AccessedRoot(op) == root;
      } else if (op.Is(Opcode::kLoad)) {
        does &= AccessedRoot(op).DefinedBy(Opcode::kToBuffer) != nullptr;
      } else {
        does &= !op.Has(kHasEffects);
      }
    });
    return does;
  }

  Op& control_;
  const Target& target_;
  std::vector<const Op*> kernels_;
};

// ---- Runs of kernels.

// The neighbours that follow one kernel and share a batch with it.
class Run {
 public:
  // `most_work` bounds it until it has a kernel with local arrays.
  Run(Op& first, const Index& size, int64_t most_work)
      : partition_(PartitionInto(size, first.block()->function())),
        most_work_(most_work) {
    int strangers = 0;
    for (Op* op = &first; op != nullptr && strangers <= kMaxStrangers &&
                          kernels_.size() < kMaxKernelsInRun;
         op = op->next()) {
      if (op->Has(kControl | kHasEffects | kReadsMemory)) break;
      if (!op->Has(kLoop)) continue;
      const bool interferes = kernels_.empty() || Interferes(*op);
      strangers = interferes ? 0 : strangers + 1;
      if (!Take(*op) && interferes) break;
    }
  }

  // It must keep a buffer of small matrices or vectors out of memory.
  bool Pays() const {
    const auto is_saved = [&](Value root) {
      const BufferUse& use = partition_.UseOf(root);
      if (!use.is_written_in_parts ||
          root.shape().NumElements() == partition_.size())
        return false;
      const Liveness liveness = LivenessOf(root, kernels_);
      return !liveness.before && !liveness.after;
    };
    const bool suits_a_member =
        has_arrays_ ||
        (unrolled_ <= kMaxUnrolledOps && unrolled_ <= kMaxGrowth * rolled_);
    return kernels_.size() > 1 && suits_a_member &&
           std::any_of(partition_.buffers().begin(), partition_.buffers().end(),
                       is_saved);
  }

  int64_t work() const { return unrolled_; }
  const std::vector<Op*>& kernels() const { return kernels_; }
  const Partition& partition() const { return partition_; }

 private:
  bool Take(Op& kernel) {
    Partition wider = partition_;
    if (kernel.Contains(kControl) || !wider.AddBatched(kernel)) return false;
    const std::optional<int64_t> work = MemberWork(kernel, wider);
    // A kernel with local arrays already works member by member, in loops.
    const bool has_arrays = has_arrays_ || kernel.Contains(kAllocates);
    const int64_t rolled = rolled_ + RolledOps(kernel.region());
    if (!work ||
        unrolled_ + *work > (has_arrays ? kMaxBlockWork : most_work_) ||
        rolled > kMaxUnrolledOps || wider.buffers().size() > kMaxBuffers)
      return false;
    has_arrays_ = has_arrays;
    partition_ = std::move(wider);
    kernels_.push_back(&kernel);
    unrolled_ += *work;
    rolled_ = rolled;
    return true;
  }

  // True unless the run's kernels can move down past this one.
  bool Interferes(const Op& kernel) const {
    bool interferes = false;
    const std::vector<Value>& buffers = partition_.buffers();
    kernel.region().Walk([&](Op& op) {
      if (!IsAccess(op)) return;
      const Value root = AccessedRoot(op);
      interferes |= MayHaveAlias(root);
      interferes |=
          std::find(buffers.begin(), buffers.end(), root) != buffers.end() &&
          (op.Is(Opcode::kStore) || partition_.UseOf(root).is_written_in_parts);
    });
    return interferes;
  }

  Partition partition_;
  int64_t most_work_;
  std::vector<Op*> kernels_;
  int64_t unrolled_ = 0;
  int64_t rolled_ = 0;
  bool has_arrays_ = false;
};

// Notes in `merged` the kernels that are gone.
absl::Status MergeRun(Op& first, const Target& target,
                      absl::flat_hash_set<const Op*>& merged) {
  for (const Index& size : BatchSizesOf(first)) {
    Run run(first, size, kMaxMemberWork);
    if (!run.Pays() && run.work() > kMaxUnrolledOps)
      run = Run(first, size, kMaxUnrolledOps);
    if (!run.Pays()) continue;
    GRAFT_ASSIGN_OR_RETURN(
        const bool is_merged,
        ReplaceByKernel(run.kernels(), run.partition(), target));
    if (!is_merged) continue;
    merged.insert(run.kernels().begin(), run.kernels().end());
    break;
  }
  return absl::OkStatus();
}

// After a failed check the data is not what a while expects, and only on the
// host does the while then end.
absl::Status MergeBlock(Block& block, const Target& target, bool may_fail) {
  for (Op& op : block) {
    if (op.Has(kLoop) && op.Contains(kControl)) {
      // The schedule knows no repeat, which a hand-written loop may hold.
      Builder b(op);
      if (NumberTrips(op, b) == nullptr) return b.status();
      op.Erase();
    }
  }
  for (Op& op : block) {
    if (!op.Has(kControl)) continue;
    bool is_merged = false;
    if (!may_fail || !op.Contains(Opcode::kWhile)) {
      GRAFT_ASSIGN_OR_RETURN(is_merged, ControlMerger(op, target).Run());
    }
    for (int i = 0; !is_merged && i < op.num_regions(); ++i)
      GRAFT_RETURN_IF_ERROR(MergeBlock(op.region(i), target, may_fail));
  }
  std::vector<Op*> kernels;
  for (Op& op : block) {
    if (op.Has(kLoop)) kernels.push_back(&op);
  }
  absl::flat_hash_set<const Op*> merged;
  for (Op* kernel : kernels) {
    if (!merged.contains(kernel))
      GRAFT_RETURN_IF_ERROR(MergeRun(*kernel, target, merged));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace merging

absl::Status MergeKernels(Module& module, const Target& target) {
  for (const auto& function : module.functions()) {
    bool may_fail = false;
    for (Op& op : function->body()) may_fail |= op.Contains(Opcode::kCheck);
    GRAFT_RETURN_IF_ERROR(
        merging::MergeBlock(function->body(), target, may_fail));
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
