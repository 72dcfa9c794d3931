#include "graft/backends/cpu/schedule.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/lane_choice.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {
namespace {

// A block is long enough to hide the cost of finding its place in the domain.
constexpr int64_t kBlockCycles = 4096;
// Unrolling stops where it would take the body past this many ops.
constexpr int kUnrollBudget = 64;
constexpr int kMaxPeeledStrides = 40;
constexpr int kHeavyOps = 64;
constexpr int kOpsToHideAMask = 24;
// The processor looks this far ahead for work to overlap a chain of ops with.
constexpr int kLookAheadOps = 48;
constexpr int kOverlappedCopies = 4;
constexpr int kOverlapBudget = 1024;
// With fewer scalar cycles, a kernel would not repay the copies' compile time.
constexpr int64_t kLongKernelCycles = 1 << 23;
// A staged row stays in the first-level cache, or near it.
constexpr int64_t kStagedRowBytes = 64 << 10;
// With this many rows, threads have enough to share without cutting them.
constexpr int64_t kManyRows = 32;
// Column sums take this many rows at a time, and the partial sums stay few.
constexpr int64_t kColumnChunk = 128;
constexpr int64_t kMaxPartialSums = 1 << 20;
// Larger outputs would only push their own inputs out of the caches.
constexpr int64_t kStreamingBytes = 12 << 20;
constexpr int64_t kStreamingVectors = 1024;
constexpr int kPrefetchBytes = 6 << 10;
constexpr int kMaxGeneratedSolveOrder = 2048;

int RegisterBytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
    return 64;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return 32;
#endif
  return 16;
}

// A power of two, up to `most`, that suits both the body and the extent.
int Copies(int ops, int64_t steps, int most) {
  const int64_t copies = std::clamp<int64_t>(
      std::min<int64_t>(kUnrollBudget / std::max(ops, 1), steps), 1, most);
  return static_cast<int>(std::bit_floor(static_cast<uint64_t>(copies)));
}

class Chooser {
 public:
  Chooser(const KernelFacts& facts, int register_bytes)
      : facts_(facts),
        root_(facts.root),
        // Masks for a reduction's last step have lanes of four bytes.
        lanes_(register_bytes /
               std::max(facts.widest_bytes, root_.inner.empty() ? 1 : 4)),
        picks_(lanes_ > 1 ? ChooseLanes(root_, lanes_)
                          : std::vector<LanePick>()) {}

  std::vector<Variant> Run() const {
    const Schedule plain = Plain();
    const bool can_cut = facts_.can_cut && !facts_.is_part;
    const Index row = facts_.LongestRow();
    const Index rows = root_.Iterations();
    if (root_.inner.empty()) return {{{}, plain}};
    if (!picks_.empty() && picks_[0].loop == &root_) {
      if (!can_cut) return {{{}, plain}};
      const Index chunk =
          Max(kColumnChunk, CeilDiv(row * rows, kMaxPartialSums));
      // Where all the lanes read the same, a cut can only give threads work.
      const Index spare_rows =
          WalksDownColumns()
              ? -1
              : rows - kManyRows * plain.splits.at(picks_[0].dim->name).step();
      return {{{Max(2 * chunk - row, spare_rows)}, plain},
              {{}, {.cut = {chunk, /*chunks_first=*/true}}}};
    }
    const int64_t longest = kStagedRowBytes / std::max(facts_.widest_bytes, 4);
    std::vector<Variant> variants;
    if (facts_.can_share_rows && root_.inner.size() > 1 &&
        (!facts_.is_part || ProveAtMost(row, longest))) {
      variants.push_back({{longest - row}, plain});
      variants.back().schedule.staging = {longest};
    }
    if (can_cut)
      variants.push_back(
          {{row - longest - 1, kManyRows - 1 - rows}, {.cut = {longest}}});
    variants.push_back({{}, plain});
    return variants;
  }

 private:
  Schedule Plain() const {
    Schedule schedule = {.streaming = Streaming(),
                         .prefetch_bytes = PrefetchBytes(),
                         .gathers = true};
    for (const LanePick& pick : picks_)
      Vectorize(*pick.loop, *pick.dim, schedule);
    if (root_.AllLocalBytes() > 0) ShareLoads(root_, schedule);
    if (IsLong() && HasShortRows())
      schedule.splits[root_.dims.back().name] = {.copies = kOverlappedCopies,
                                                 .peel = true};
    SizeBlocks(schedule);
    return schedule;
  }

  // True if an inner loop moves through memory that differs from one point of
  // the domain to the next.
  bool WalksDownColumns() const {
    const auto moves_with = [](const AccessFacts& access,
                               const LoopFacts& loop) {
      return std::any_of(
          loop.dims.begin(), loop.dims.end(),
          [&](const DimFacts& dim) { return access.offset.Uses(dim.name); });
    };
    for (const LoopFacts& loop : root_.inner) {
      for (const AccessFacts& access : loop.AllAccesses()) {
        if (!access.gathers_along.empty() ||
            (moves_with(access, root_) && moves_with(access, loop)))
          return true;
      }
    }
    return false;
  }

  // Ordered updates leave one core to read a long stream, which it does faster
  // with more lines on their way than its own prefetcher asks for.
  int PrefetchBytes() const {
    const auto scatters_in_order = [](const LoopFacts& loop) {
      return !loop.is_reorderable &&
             std::any_of(loop.accesses.begin(), loop.accesses.end(),
                         [](const AccessFacts& access) {
                           return access.is_store &&
                                  !access.gathers_along.empty();
                         });
    };
    return std::any_of(root_.inner.begin(), root_.inner.end(),
                       scatters_in_order)
               ? kPrefetchBytes
               : 0;
  }

  // Not if each lane has a long row that ends in the middle of a line, or if
  // the kernel reads back what it stores.
  bool StoresWholeLines(absl::Span<const AccessFacts> accesses,
                        const LanePick& pick) const {
    if (pick.loop->dims.size() > 1) return true;
    absl::flat_hash_set<Value> stored;
    for (const AccessFacts& access : accesses) {
      if (!access.is_store) continue;
      stored.insert(access.buffer);
      const Index stride = LaneStride(access, *pick.dim, lanes_).value_or(0);
      if (!ProveAtMost(stride, lanes_) && Mod(stride, lanes_) != 0)
        return false;
    }
    return std::none_of(
        accesses.begin(), accesses.end(), [&](const AccessFacts& access) {
          return !access.is_store && stored.contains(access.buffer);
        });
  }

  bool IsLong() const {
    return !ProveAtMost(root_.Cycles(), kLongKernelCycles);
  }

  // As in a hash: most ops wait for the one before.
  static bool IsOneChain(const LoopFacts& loop) {
    return loop.inner.empty() && loop.chain >= kLookAheadOps &&
           3 * loop.chain >= loop.cycles &&
           loop.ops * kOverlappedCopies <= kOverlapBudget;
  }

  // Such a row spends most of its time waiting for its own reductions.
  bool HasShortRows() const {
    return !picks_.empty() && picks_[0].loop != &root_ && !root_.dims.empty() &&
           root_.dims.back().can_interleave &&
           Guess(root_.dims.back().extent) >= kOverlappedCopies &&
           ProveAtMost(facts_.LongestRow(), 2 * lanes_) &&
           root_.AllOps() <= kUnrollBudget && root_.AllLocalBytes() == 0;
  }

  // A row's masked last vector goes through the cache, and a line that is
  // written both ways costs as much as dozens of others.
  Index Streaming() const {
    Index streaming = facts_.StoredBytes() - kStreamingBytes;
    for (const LanePick& pick : picks_) {
      std::vector<AccessFacts> accesses = pick.loop->AllAccesses();
      std::erase_if(accesses, std::mem_fn(&AccessFacts::is_local));
      if (!StoresWholeLines(accesses, pick)) return 0;
      if (std::none_of(accesses.begin(), accesses.end(),
                       std::mem_fn(&AccessFacts::is_store)))
        continue;
      const Index& extent = pick.dim->extent;
      if (!extent.IsSize()) continue;
      streaming = Min(streaming, Max(extent - kStreamingVectors * lanes_,
                                     1 - Mod(extent, lanes_)));
    }
    return streaming;
  }

  void Vectorize(const LoopFacts& loop, const DimFacts& dim,
                 Schedule& schedule) const {
    Split& split = schedule.splits[dim.name] = {.lanes = lanes_, .peel = true};
    if (dim.period > 1 && loop.AllLocalBytes() == 0) {
      split.copies = dim.period;
      split.has_runs = true;
      return;
    }
    // A second copy of many transposes takes long to compile, and saves little.
    const auto is_strided = [&](const AccessFacts& access) {
      return !ProveAtMost(LaneStride(access, dim, lanes_).value_or(0), 1);
    };
    split.peel = std::count_if(loop.accesses.begin(), loop.accesses.end(),
                               is_strided) <= kMaxPeeledStrides;
    // A second body would double the compile time, to save a few masks.
    if (ProveAtMost(schedule.streaming, 0) && loop.ops >= kHeavyOps &&
        loop.ops >= kOpsToHideAMask * std::ssize(loop.accesses))
      split.peel = false;
    // Several accumulators hide the latency of combining.
    if (loop.accumulators > 0)
      split.copies = Copies(loop.AllOps(), Guess(dim.extent) / lanes_, 4);
    if (loop.AllLocalBytes() > 0) {
      // Most of its accesses need no mask, so a second body would gain little.
      split = {.lanes = lanes_};
      return TransposeRows(loop, {&loop, &dim}, schedule);
    }
    if (IsLong() && IsOneChain(loop) &&
        Guess(dim.extent) >= kOverlappedCopies * lanes_)
      split.copies = kOverlappedCopies;
    // Inner loops walk down columns; the wider their strip, the longer its runs
    // in memory. A whole row is one run.
    if (!loop.inner.empty()) {
      const Index vectors = CeilDiv(dim.extent, lanes_);
      split.peel = !ProveAtMost(vectors * loop.AllOps(), kUnrollBudget) ||
                   !vectors.is_constant();
      split.copies = split.peel
                         ? Copies(loop.AllOps(), Guess(dim.extent) / lanes_, 8)
                         : static_cast<int>(Guess(vectors));
    }

    // Strided accesses become contiguous once their neighbours are unrolled
    // too.
    const Partner partner = PartnerOf(loop, dim, lanes_);
    if (partner.copies == 1) return;
    split.copies = 1;
    schedule.splits[partner.dim->name] = {.copies = partner.copies,
                                          .peel = true};
  }

  void TransposeRows(const LoopFacts& loop, const LanePick& pick,
                     Schedule& schedule) const {
    for (const LoopFacts& inner : loop.inner) {
      const int copies = CopiesToTranspose(inner, pick, lanes_);
      if (copies > 1)
        schedule.splits[inner.dims.back().name] = {.copies = copies,
                                                   .peel = true};
      TransposeRows(inner, pick, schedule);
    }
  }

  // Neighbouring sums over local arrays run side by side. They then share some
  // loads, and hide each other's latency.
  static void ShareLoads(const LoopFacts& outer, Schedule& schedule) {
    for (const LoopFacts& loop : outer.inner) {
      const DimFacts& dim = loop.dims.back();
      if (dim.can_interleave && loop.accumulators == 0 &&
          loop.AllLocalBytes() == 0 && loop.inner.size() == 1 &&
          loop.inner[0].accumulators > 0 && loop.inner[0].inner.empty() &&
          !schedule.splits.contains(loop.inner[0].dims.back().name)) {
        schedule.splits.try_emplace(
            dim.name,
            Split{.copies = Copies(loop.AllOps(), Guess(dim.extent), 4),
                  .peel = true});
      }
      ShareLoads(loop, schedule);
    }
  }

  // Gives each block about kBlockCycles of work, from the innermost dimension
  // out.
  void SizeBlocks(Schedule& schedule) const {
    std::vector<const DimFacts*> dims;
    Index cycles = root_.CyclesPerIteration();
    if (!picks_.empty() && picks_[0].loop != &root_)
      cycles = CeilDiv(cycles, lanes_);
    for (const DimFacts& dim : root_.dims) {
      const Split& split = schedule.splits[dim.name];
      dims.insert(split.lanes > 1
                      ? dims.begin()
                      : dims.begin() + (HasLanesFirst(dims, schedule) ? 1 : 0),
                  &dim);
      cycles = cycles * split.copies;
    }
    for (const DimFacts* dim : dims) {
      Split& split = schedule.splits[dim->name];
      const Index steps = Max(CeilDiv(dim->extent, split.step()), 1);
      split.serial = Max(FloorDiv(kBlockCycles, Max(cycles, 1)), 1);
      // Sizes that depend on sizes that depend on sizes are not worth their
      // code.
      if (!cycles.is_constant()) return;
      if (ProveAtMost(steps, 2 * split.serial)) split.serial = steps;
      cycles = cycles * Min(steps, split.serial);
    }
  }

  static bool HasLanesFirst(absl::Span<const DimFacts* const> dims,
                            Schedule& schedule) {
    return !dims.empty() && schedule.splits[dims[0]->name].lanes > 1;
  }

  const KernelFacts& facts_;
  const LoopFacts& root_;
  const int lanes_;
  const std::vector<LanePick> picks_;
};

}  // namespace

Target CpuTarget() { return CpuTarget(RegisterBytes()); }

Target CpuTarget(int register_bytes) {
  return {.name = "cpu",
          .max_generated_solve_order = kMaxGeneratedSolveOrder,
          .choose_schedules =
              [register_bytes](const KernelFacts& facts) {
                return Chooser(facts, register_bytes).Run();
              },
          // AVX-512 has 32 registers, and the others may have 16.
          .product_tile = {6, register_bytes == 64 ? 4 : 2, register_bytes}};
}

}  // namespace graft
