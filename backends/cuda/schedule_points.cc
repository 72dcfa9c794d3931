// The figures here follow from an H100's size and latency. None is measured.

#include "graft/backends/cuda/schedule_points.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "graft/backends/cuda/schedule_traffic.h"

namespace graft {
namespace {

// A block's static shared memory, and the part of it that arrays may take.
constexpr int64_t kBlockSharedBytes = 48 << 10;
constexpr int64_t kSharedBytes = 46 << 10;
// That of all the multiprocessors.
constexpr double kAllSharedBytes = 26 << 20;
constexpr int kBlock = 128;
constexpr int kSmallestGroup = 8;
constexpr int kLargestGroup = 512;
constexpr int64_t kMostPoints = int64_t{1} << 30;

// In the time of one instruction.
constexpr double kBarrierCost = 10;
constexpr double kBarrierCostEach = 0.05;  // For each thread that waits.
constexpr double kReductionRoundCost = 6;
// Arrays that fit neither registers nor shared memory are in global memory.
constexpr double kPrivateMemorySlowdown = 8;

// Of the body without its loops. A warp's threads are neighbours along `dim`,
// or else all do the same.
double OwnCost(const LoopFacts& loop, const DimFacts* dim) {
  double cost = 1 + loop.cycles;
  for (const AccessFacts& access : loop.accesses) {
    cost += access.is_local || dim == nullptr
                ? 1
                : std::max(Scatter({&access, 1}, *dim), 1);
  }
  return cost;
}

// Of one iteration that one thread runs alone.
double SerialCost(const LoopFacts& loop, const DimFacts* dim) {
  double cost = OwnCost(loop, dim);
  for (const LoopFacts& inner : loop.inner)
    cost += inner.TypicalIterations() * SerialCost(inner, dim);
  return cost;
}

// At most what the warps take to combine the loop's accumulators: two words for
// each and one for a flag, and padding.
int64_t ReductionBytes(const LoopFacts& loop, int threads) {
  if (loop.accumulators == 0 || threads <= kWarpThreads) return 0;
  return (2 * int64_t{loop.accumulators} + 1) * 4 * (threads / kWarpThreads) +
         kWordBytes;
}

// How one group runs one point.
struct Sharing {
  double cost = 0;
  int64_t shared_bytes = 0;
  int64_t reduction_bytes = 0;
  std::map<std::string, Split> splits = {};
};

// For one iteration that all the threads run alike. They share each loop in it,
// or else run that alike too, whichever is quicker.
Sharing ShareBody(const LoopFacts& outer, int threads) {
  Sharing all = {OwnCost(outer, nullptr), outer.local_bytes};
  for (const AccessFacts& access : outer.accesses)
    all.cost += access.is_store ? kBarrierCost / 4 : 0;
  for (const LoopFacts& loop : outer.inner) {
    const DimFacts& dim = loop.dims.back();
    Sharing best = ShareBody(loop, threads);
    best.cost *= loop.TypicalIterations();
    const double shared =
        std::ceil(loop.TypicalIterations() / threads) * SerialCost(loop, &dim) +
        kBarrierCost + threads * kBarrierCostEach +
        loop.accumulators * std::log2(threads) * kReductionRoundCost;
    if (loop.is_reorderable && shared < best.cost) {
      const Split split = {
          .threads = threads,
          .is_one_step = ProveAtMost(loop.Iterations(), threads)};
      best = {shared, 0, ReductionBytes(loop, threads), {{dim.name, split}}};
    }
    all.cost += best.cost;
    all.shared_bytes += best.shared_bytes;
    all.reduction_bytes += best.reduction_bytes;
    all.splits.merge(best.splits);
  }
  return all;
}

// The whole kernel's time, if each point takes that long, with that many
// threads and bytes of shared memory.
double Time(double cost, int64_t points, int threads, int64_t bytes) {
  const double at_once =
      std::min(static_cast<double>(kManyThreads) / threads,
               kAllSharedBytes / std::max(static_cast<double>(bytes), 1.0));
  return cost * std::max(static_cast<double>(points) / at_once, 1.0);
}

double TimeOfThreads(const KernelFacts& facts, double cost, int64_t points) {
  if (facts.indexed_bytes > 0 && ThreadsWithSharedArrays(facts) == 0)
    cost *= kPrivateMemorySlowdown;
  return Time(cost, points, 1, facts.indexed_bytes);
}

}  // namespace

std::optional<Variant> GroupPerPoint(const KernelFacts& facts) {
  const LoopFacts& root = facts.root;
  if (root.inner.empty() || UsesSharedMemory(root)) return std::nullopt;
  const int64_t most_points =
      ConstantUpperBound(root.Iterations()).value_or(kMostPoints);
  const int64_t points =
      root.Iterations().is_constant() ? most_points : Guess(root.Iterations());
  // Groups that share a block share its barriers.
  const bool can_share_block = facts.has_one_path && !root.dims.empty();

  Sharing best;
  int threads = 0;
  double least = std::numeric_limits<double>::infinity();
  for (int size = can_share_block ? kSmallestGroup : kWarpThreads;
       size <= kLargestGroup; size *= 2) {
    Sharing sharing = ShareBody(root, size);
    const double time = Time(sharing.cost, points, size, sharing.shared_bytes);
    const int to_a_warp = std::max(kWarpThreads / size, 1);
    if (sharing.splits.empty() ||
        sharing.shared_bytes * to_a_warp > kSharedBytes ||
        sharing.shared_bytes + sharing.reduction_bytes > kBlockSharedBytes ||
        time >= least)
      continue;
    least = time;
    threads = size;
    best = std::move(sharing);
  }
  if (threads == 0) return std::nullopt;

  // With more points, threads are better spent on them than on sharing one.
  const double alone =
      SerialCost(root, root.dims.empty() ? nullptr : &root.dims.back());
  const auto wins = [&](int64_t count) {
    return Time(best.cost, count, threads, best.shared_bytes) <
           TimeOfThreads(facts, alone, count);
  };
  if (!wins(points)) return std::nullopt;
  Variant variant = {{}, {.splits = std::move(best.splits)}};
  if (!wins(most_points)) {
    int64_t limit = points;
    while (wins(2 * limit)) limit *= 2;
    variant.conditions = {limit - root.Iterations()};
  }
  if (can_share_block && threads <= kWarpThreads) {
    const int64_t fit = kSharedBytes / std::max<int64_t>(best.shared_bytes, 1);
    variant.schedule.splits[root.dims.back().name].groups = static_cast<int>(
        std::bit_floor<uint64_t>(std::min<int64_t>(kBlock / threads, fit)));
  }
  return variant;
}

int ThreadsThatCanReduce(const LoopFacts& root, int threads) {
  int64_t bytes = 0;
  for (const LoopFacts& loop : root.inner)
    bytes += ReductionBytes(loop, threads);
  return bytes <= kBlockSharedBytes ? threads
                                    : ThreadsThatCanReduce(root, threads / 2);
}

int ThreadsWithSharedArrays(const KernelFacts& facts) {
  if (facts.indexed_bytes == 0 || UsesSharedMemory(facts.root)) return 0;
  const int64_t fit = kSharedBytes / facts.indexed_bytes;
  if (facts.root.dims.empty()) return fit > 0 ? 1 : 0;
  return fit < kWarpThreads ? 0
                            : static_cast<int>(std::bit_floor<uint64_t>(
                                  std::min<int64_t>(fit, kBlock)));
}

}  // namespace graft
