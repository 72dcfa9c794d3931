// The figures here follow from an H100's size and latency. None is measured.

#include "graft/backends/cuda/schedule.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "graft/backends/cuda/schedule_points.h"
#include "graft/backends/cuda/schedule_traffic.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/lane_choice.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {
namespace {

constexpr int kSmallBlock = 128;
constexpr int kBlock = 256;
constexpr int kLargestBlock = 1024;
// Work on fewer elements than this takes about as long as a launch.
constexpr int64_t kFewElements = 1 << 16;

// With all threads resident, this much from each fills the memory bus.
constexpr int kBytesInFlight = 32;
// A thread in a loop has fewer neighbours, and waits once in each step.
constexpr int kLoopBytesInFlight = 128;
// About a quarter of the registers that a thread can have.
constexpr int kLoadBatchBytes = 256;
// A thread's part of a row that is held in registers.
constexpr int kHeldBytes = 128;
constexpr int kMaxCopies = 8;
// Unrolling stops where it would take a loop's body past this many scalar ops.
constexpr int kUnrollBudget = 512;
// A kernel with more ops is slow to compile, and its indices matter little.
constexpr int kHeavyOps = 200;

constexpr int64_t kColumnChunk = 64;
constexpr int64_t kRowChunk = 8192;
// The longest row that one warp reads in scalars.
constexpr int64_t kWarpRow = 1024;
// A block for each row leaves the GPU's last wave of blocks nearly full.
constexpr int64_t kManyRows = 2048;
constexpr int kMaxGeneratedSolveOrder = 64;

int CeilToPowerOfTwo(int64_t n) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(n, 1, 1 << 20))));
}

int FloorToPowerOfTwo(int64_t n) {
  return CeilToPowerOfTwo(std::max<int64_t>(n, 1) / 2 + 1);
}

int CeilDivide(int64_t a, int64_t b) {
  return static_cast<int>(CeilDiv(a, b).constant());
}

// A size that is not known may be large, and speed matters most if it is.
int64_t AtMost(const Index& size) {
  return std::clamp<int64_t>(ConstantUpperBound(size).value_or(1 << 30), 1,
                             1 << 30);
}

// Enough copies of the loop's body for `bytes` of loads to go out together.
int CopiesToLoad(int bytes, const LoopFacts& loop, int lanes) {
  if (!CanUnroll(loop) || !loop.inner.empty()) return 1;
  return FloorToPowerOfTwo(
      std::min({CeilDivide(bytes, int64_t{FreshBytes(loop)} * lanes),
                kUnrollBudget / (lanes * std::max(loop.ops, 1)), kMaxCopies}));
}

// Each accumulator adds a partial result to store and to load again.
int64_t ShortestColumnChunk(const LoopFacts& root) {
  int accumulators = 1;
  for (const LoopFacts& loop : root.inner)
    accumulators = std::max(accumulators, loop.accumulators);
  return kColumnChunk * FloorToPowerOfTwo(accumulators);
}

// The variants of one kernel, best first.
class Menu {
 public:
  explicit Menu(const KernelFacts& facts) : facts_(facts) {}

  // Parts and heavy kernels get no variant that is only somewhat faster.
  bool allows_choice() const {
    return !facts_.is_part && facts_.root.AllOps() <= kHeavyOps;
  }

  Vectors VectorsFor(absl::Span<const LoopFacts* const> loops) const {
    Vectors vectors = FindVectors(loops);
    return vectors.conditions.empty() || allows_choice() ? vectors : Vectors();
  }

  // For the sizes that suit the vectors and 32-bit indices.
  void AddFast(std::vector<Index> conditions, Schedule schedule,
               const Vectors& vectors) {
    for (const auto* more : {&vectors.conditions, &facts_.narrow_if})
      conditions.insert(conditions.end(), more->begin(), more->end());
    Add(std::move(conditions), std::move(schedule), /*is_narrow=*/true);
    variants_.back().assumptions = vectors.assumptions;
  }

  // For all the sizes that meet the conditions.
  void AddGeneral(std::vector<Index> conditions, Schedule schedule) {
    Add(std::move(conditions), std::move(schedule), facts_.narrow_if.empty());
  }

  // A cut or a tiling.
  void AddParts(std::vector<Index> conditions, Schedule schedule) {
    if (!facts_.is_part)
      variants_.push_back({std::move(conditions), std::move(schedule)});
  }

  std::vector<Variant> Finish() && { return std::move(variants_); }

 private:
  void Add(std::vector<Index> conditions, Schedule schedule, bool is_narrow) {
    schedule.flatten = true;
    schedule.grouping = {kWordBytes, kLoadBatchBytes};
    schedule.narrow_indices = is_narrow;
    variants_.push_back({std::move(conditions), std::move(schedule)});
  }

  const KernelFacts& facts_;
  std::vector<Variant> variants_;
};

// Each thread has points of the domain to itself, and runs their inner loops.
class ThreadPerPoint {
 public:
  ThreadPerPoint(const KernelFacts& facts, Menu& menu)
      : facts_(facts), root_(facts.root), menu_(menu) {}

  void AddVariants() {
    if (root_.dims.empty()) return menu_.AddGeneral({}, With(1));
    if (root_.inner.empty()) AddTiles();
    if (facts_.can_cut) AddCut();
    const Vectors vectors = ChooseVectors();
    const bool always = vectors.conditions.empty();
    if (menu_.allows_choice()) {
      menu_.AddFast({}, With(vectors.lanes), vectors);
      // Flattening divides, which is much cheaper in 32 bits.
      if (!always && root_.dims.size() > 1) menu_.AddFast({}, With(1), {});
    }
    menu_.AddGeneral({}, With(always ? vectors.lanes : 1));
  }

 private:
  void AddTiles() {
    const DimFacts& last = root_.dims.back();
    const DimFacts* partner = last.can_interleave && facts_.can_share_rows
                                  ? TransposedPartner(root_, last, kWarpThreads)
                                  : nullptr;
    if (partner == nullptr) return;
    // Vectors are free of bank conflicts only in tile rows of 128 bytes.
    const int bytes = ElementBytes(root_);
    const bool has_vectors =
        Mod(last.extent, 4) == 0 && Mod(partner->extent, 4) == 0;
    const int size = bytes > 4 || (bytes == 4 && has_vectors) ? 32 : 64;
    menu_.AddParts({partner->extent - 16, last.extent - 16},
                   {.tiling = {size, partner->name}});
  }

  void AddCut() {
    const Index row = facts_.LongestRow();
    const Index points = root_.Iterations();
    const Index chunk = Max(ShortestColumnChunk(root_),
                            CeilDiv(row * points, 16 * kManyThreads));
    menu_.AddParts({row - 2 * chunk, 2 * kManyThreads - points},
                   {.cut = {chunk, /*chunks_first=*/true}});
  }

  Vectors ChooseVectors() const {
    const Vectors vectors = menu_.VectorsFor({&root_});
    if (root_.inner.empty() || root_.dims.back().period > 1) return vectors;
    // Lanes take the place of threads, which a long loop may need more.
    const bool pays =
        root_.dims.back().extent.is_constant() &&
        AtMost(root_.Iterations()) >= kManyThreads / 4 * vectors.lanes &&
        root_.AllOps() * vectors.lanes <= kUnrollBudget;
    return pays ? vectors : Vectors();
  }

  Schedule With(int lanes) const {
    Schedule schedule;
    int bytes = root_.dims.empty() ? 0 : FreshBytes(root_);
    int ops = root_.ops;
    bool is_straight = CanUnroll(root_);
    for (const LoopFacts& loop : root_.inner) {
      const Split split = SplitOfInner(loop, lanes);
      schedule.splits[loop.dims.back().name] = split;
      is_straight &= loop.Iterations() == split.copies && loop.inner.empty();
      bytes = std::max(bytes, split.copies * FreshBytes(loop));
      ops += split.copies * loop.ops;
    }
    const int with_arrays = ThreadsWithSharedArrays(facts_);
    schedule.arrays_in_shared_memory = with_arrays > 0;
    if (root_.dims.empty()) return schedule;
    if (with_arrays > 0) {
      schedule.splits[root_.dims.back().name] = {.threads = with_arrays};
      return schedule;
    }
    const int64_t copies = std::min<int64_t>(
        {is_straight ? kMaxCopies : 1,
         CeilDivide(kBytesInFlight, int64_t{bytes} * lanes),
         kUnrollBudget / 2 / (lanes * std::max(ops, 1)),
         AtMost(root_.Iterations()) / (kManyThreads * lanes)});
    // Small blocks spread long-running threads evenly over the GPU.
    schedule.splits[root_.dims.back().name] = {
        .copies = FloorToPowerOfTwo(copies),
        .threads = is_straight && ops <= kHeavyOps / 4 ? kBlock : kSmallBlock,
        .lanes = lanes};
    return schedule;
  }

  // A short loop is unrolled whole, so that its accesses can be joined.
  static Split SplitOfInner(const LoopFacts& loop, int lanes) {
    const Index trips = loop.Iterations();
    if (trips.is_constant() && trips.constant() <= kMaxCopies &&
        CanUnroll(loop) && loop.inner.empty() &&
        trips.constant() * lanes * loop.ops <= kUnrollBudget)
      return {.copies = static_cast<int>(AtMost(trips))};
    const DimFacts& last = loop.dims.back();
    const int copies = std::max(
        std::min(
            CopiesToLoad(kLoopBytesInFlight, loop, lanes),
            FloorToPowerOfTwo(kMaxCopies / std::max(loop.accumulators, 1))),
        CanUnroll(loop) ? last.period : 1);
    return {.copies = copies, .peel = copies > 1};
  }

  const KernelFacts& facts_;
  const LoopFacts& root_;
  Menu& menu_;
};

// A group of threads shares the inner loops of each point of the domain.
class GroupPerRow {
 public:
  GroupPerRow(const KernelFacts& facts, Menu& menu)
      : facts_(facts), root_(facts.root), menu_(menu) {
    for (const LoopFacts& loop : root_.inner) {
      can_hold_ &= loop.is_reorderable && loop.inner.empty() && CanUnroll(loop);
      if (!loop.is_reorderable) continue;
      loops_.push_back(&loop);
      ops_ = std::max(ops_, loop.AllOps());
      bytes_ = std::max(bytes_, ElementBytes(loop));
      fresh_bytes_ = std::max(fresh_bytes_, FreshBytes(loop));
    }
  }

  void AddVariants() {
    const Vectors vectors = menu_.VectorsFor(loops_);
    if (const auto longest = ConstantUpperBound(row_)) {
      AddForKnownRows(std::max<int64_t>(*longest, 1),
                      vectors.conditions.empty() ? vectors.lanes : 1);
    } else {
      AddForAnyRows(vectors);
    }
  }

 private:
  void AddForKnownRows(int64_t longest, int lanes) {
    const int each = HeldElements(lanes);
    // A thread of a large block has registers for one row and little else.
    const int most_threads =
        fresh_bytes_ <= bytes_ && ops_ <= 16 ? kLargestBlock : kBlock;
    const bool holds = can_hold_ && longest <= int64_t{each} * most_threads;
    if (!holds || loops_.size() == 1) AddCut();
    menu_.AddGeneral(
        {}, holds ? Held(longest, ThreadsToHold(longest, each, lanes), lanes)
                  : Streamed(ThreadsToStream(longest, lanes), lanes));
  }

  // The general variants put many short rows in a block, so that the grid can
  // hold as many rows as memory can.
  void AddForAnyRows(const Vectors& vectors) {
    const int lanes = vectors.conditions.empty() ? vectors.lanes : 1;
    const bool has_choice = menu_.allows_choice();
    if (AtMost(root_.Iterations()) >= kManyRows) {
      if (has_choice || (facts_.is_part && RowsInterleave()))
        menu_.AddGeneral({(facts_.is_part ? 64 : 32) - row_}, Streamed(4, 1));
      if (has_choice && vectors.lanes > 1) AddForAlignedRows(vectors);
      if (!facts_.is_part)
        menu_.AddGeneral({kWarpRow - row_}, Streamed(kWarpThreads, 1));
    }
    AddCut();
    if (has_choice && vectors.lanes > lanes)
      menu_.AddFast({}, Streamed(2 * kBlock, vectors.lanes), vectors);
    menu_.AddGeneral({}, Streamed(kBlock, lanes));
  }

  void AddForAlignedRows(const Vectors& vectors) {
    if (!can_hold_ || loops_.size() == 1) {
      return menu_.AddFast({2 * kWarpRow - row_},
                           Streamed(kWarpThreads, vectors.lanes), vectors);
    }
    // Half as much as of a known row, since a shorter one wastes the rest.
    const int each = std::max(HeldElements(vectors.lanes) / 2, vectors.lanes);
    for (const int threads : {kBlock / 16, kBlock / 4, kBlock}) {
      const int limit = threads * each;
      menu_.AddFast({limit - row_}, Held(limit, threads, vectors.lanes),
                    vectors);
    }
  }

  void AddCut() {
    if (!facts_.can_cut) return;
    // With the chunks first, rows that interleave meet in the cache.
    menu_.AddParts({row_ - 2 * kRowChunk - 1, kManyRows - root_.Iterations()},
                   {.cut = {kRowChunk, /*chunks_first=*/RowsInterleave()}});
  }

  bool RowsInterleave() const {
    const LoopFacts& loop = *loops_[0];
    return !root_.dims.empty() && Scatter(loop.accesses, root_.dims.back()) <
                                      Scatter(loop.accesses, loop.dims.back());
  }

  // The most that one thread holds. Halves are computed, and held, as floats.
  int HeldElements(int lanes) const {
    return std::max(lanes, FloorToPowerOfTwo(std::min(
                               kUnrollBudget / ops_,
                               kHeldBytes / std::max(facts_.widest_bytes, 4))));
  }

  int ThreadsToHold(int64_t length, int each, int lanes) const {
    const int vectors = CeilDivide(length, lanes);
    const int fewest = CeilToPowerOfTwo(CeilDivide(length, each));
    if (is_tile_) return std::max(fewest, length > 1024 ? kBlock : kSmallBlock);
    // A warp then takes eight neighbouring rows, and so whole sectors.
    if (fewest <= 4 && RowsInterleave()) return 4;
    // Up to a warp, more threads cost little while each has enough to load.
    const int busy = std::min(
        FloorToPowerOfTwo(length * bytes_ / kBytesInFlight), kWarpThreads);
    const int to_fill_a_word = kWordBytes / (bytes_ * lanes);
    const int to_fill_the_gpu = std::min(
        FloorToPowerOfTwo(kManyThreads / AtMost(root_.Iterations())), kBlock);
    return std::max({fewest, 2,
                     std::min(std::max({busy, to_fill_a_word, to_fill_the_gpu}),
                              CeilToPowerOfTwo(vectors))});
  }

  // With fewer rows in flight, each is still cached when the next loop wants
  // it.
  int ThreadsToStream(int64_t length, int lanes) const {
    const int64_t steps = can_hold_ ? kMaxCopies : 2;
    return std::clamp(FloorToPowerOfTwo(length / (lanes * steps)),
                      std::min(CeilToPowerOfTwo(length + 1), kWarpThreads),
                      ops_ <= 32 ? 2 * kBlock : kBlock);
  }

  // Each row is read once, into the registers of its threads.
  Schedule Held(int64_t limit, int threads, int lanes) const {
    threads = ThreadsThatCanReduce(root_, threads);
    Schedule schedule = Groups(threads);
    schedule.staging = {limit, /*in_registers=*/true};
    for (const LoopFacts* loop : loops_) {
      const int64_t length = std::min(AtMost(loop->Iterations()), limit);
      schedule.splits[loop->dims.back().name] = {
          .copies = CeilDivide(length, int64_t{threads} * lanes),
          .threads = threads,
          .lanes = lanes,
          .is_one_step = true};
    }
    return schedule;
  }

  // Each loop reads the row again.
  Schedule Streamed(int threads, int lanes) const {
    threads = ThreadsThatCanReduce(root_, threads);
    Schedule schedule = Groups(threads);
    for (const LoopFacts* loop : loops_) {
      const int bytes = lanes > 1 ? 2 * kBytesInFlight : kBytesInFlight;
      schedule.splits[loop->dims.back().name] = {
          .copies = std::min(CopiesToLoad(bytes, *loop, lanes),
                             threads < kWarpThreads ? 2 : 4),
          .threads = threads,
          .lanes = lanes};
    }
    return schedule;
  }

  // A group that has a tile, or more than a warp, has to be the whole block.
  Schedule Groups(int threads) const {
    Schedule schedule;
    if (!root_.dims.empty() && !is_tile_ && threads <= kWarpThreads)
      schedule.splits[root_.dims.back().name].groups = kSmallBlock / threads;
    return schedule;
  }

  const KernelFacts& facts_;
  const LoopFacts& root_;
  Menu& menu_;
  const Index row_ = facts_.LongestRow();
  const bool is_tile_ = UsesSharedMemory(root_);
  std::vector<const LoopFacts*> loops_;  // Those that the threads share.
  bool can_hold_ = true;
  // The largest of any of those loops.
  int ops_ = 1;
  int bytes_ = 1;
  int fresh_bytes_ = 1;
};

// Whether neighbouring threads should share a row, or each have their own.
bool PrefersRows(const KernelFacts& facts) {
  const LoopFacts& root = facts.root;
  int along_rows = 0;
  int across_rows = 0;
  int64_t row_bytes = 0;
  for (const LoopFacts& loop : root.inner) {
    if (!loop.is_reorderable) continue;
    row_bytes =
        std::max(row_bytes, AtMost(loop.Iterations()) * ElementBytes(loop));
    if (root.dims.empty()) continue;
    std::vector<AccessFacts> accesses = loop.AllAccesses();
    // A vector that all the rows read stays in the cache either way.
    std::erase_if(accesses, [&](const AccessFacts& access) {
      return LaneStride(access, root.dims.back(), kWarpThreads) == Index(0) &&
             LaneStride(access, loop.dims.back(), kWarpThreads) == Index(1);
    });
    along_rows += Scatter(accesses, loop.dims.back());
    across_rows += Scatter(accesses, root.dims.back());
  }
  const int64_t row = AtMost(facts.LongestRow());
  if (!facts.can_share_rows || row_bytes == 0 ||
      (row_bytes < kBytesInFlight && row <= kMaxCopies))
    return false;
  if (root.dims.empty() || along_rows < across_rows || UsesSharedMemory(root))
    return true;
  // Too few threads, each with a long way to go, and a cut would not pay.
  const int64_t points = AtMost(root.Iterations());
  if (row < kWarpThreads) return false;
  // The part that joins a cut's chunks is the one with no dimension for them.
  if (facts.is_part) return root.dims.size() == 1;
  const bool would_be_cut = facts.can_cut && points * row > kFewElements &&
                            row >= 2 * ShortestColumnChunk(root);
  return !would_be_cut && points < kManyThreads / 16;
}

bool HasLoopToShare(const LoopFacts& loop) {
  return loop.is_reorderable ||
         std::any_of(loop.inner.begin(), loop.inner.end(), HasLoopToShare);
}

// The loops worth sharing are all in the body itself, and need no barrier.
bool HasPlainRows(const KernelFacts& facts) {
  return facts.can_share_rows &&
         std::all_of(facts.root.inner.begin(), facts.root.inner.end(),
                     [](const LoopFacts& loop) {
                       return loop.is_reorderable || !HasLoopToShare(loop);
                     });
}

std::vector<Variant> ChooseSchedules(const KernelFacts& facts) {
  Menu menu(facts);
  if (!HasPlainRows(facts)) {
    if (std::optional<Variant> groups = GroupPerPoint(facts))
      menu.AddGeneral(std::move(groups->conditions),
                      std::move(groups->schedule));
  }
  if (PrefersRows(facts)) {
    GroupPerRow(facts, menu).AddVariants();
  } else {
    ThreadPerPoint(facts, menu).AddVariants();
  }
  return std::move(menu).Finish();
}

}  // namespace

Target CudaTarget() {
  return {"cuda", kMaxGeneratedSolveOrder, ChooseSchedules,
          /*has_many_threads=*/true};
}

}  // namespace graft
