#include "graft/backends/cuda/schedule.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/lane_choice.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {
namespace {

constexpr int kWarp = 32;
constexpr int kBlock = 256;
constexpr int kVectorBytes = 16;
// Enough loads in flight, for each thread, to fill the memory bus.
constexpr int kBytesInFlight = 32;
// A thread's part of a row that is held in registers.
constexpr int kRowBytesPerThread = 128;
// Unrolling stops where it would take a thread past this many scalar ops.
constexpr int kUnrollBudget = 1024;
// Below this many threads, a large GPU has idle multiprocessors.
constexpr int64_t kManyThreads = 1 << 17;
constexpr int64_t kColumnChunk = 64;
constexpr int64_t kRowChunk = 8192;
constexpr int kMaxGeneratedSolveOrder = 16;

int CeilToPowerOfTwo(int64_t n) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(n, 1, 1 << 20))));
}

int CeilDivide(int64_t a, int64_t b) {
  return static_cast<int>(CeilDiv(a, b).constant());
}

// Vectors for some loops, and what has to hold of the sizes to use them.
struct Vectors {
  int lanes = 1;
  std::vector<Index> conditions = {};
  Substitution assumptions = {};
};

class Chooser {
 public:
  explicit Chooser(const KernelFacts& facts)
      : facts_(facts),
        root_(facts.root),
        bytes_(std::min(facts.widest_bytes, kVectorBytes)) {}

  std::vector<Variant> Run() {
    if (root_.inner.empty()) {
      Elementwise();
    } else if (PrefersRows()) {
      Rows();
    } else {
      Columns();
    }
    return std::move(variants_);
  }

 private:
  // Whether neighbouring threads should share a row, or each have their own.
  bool PrefersRows() const {
    const auto is_shareable = [](const LoopFacts& loop) {
      return loop.is_reorderable;
    };
    if (!facts_.can_share_rows ||
        std::none_of(root_.inner.begin(), root_.inner.end(), is_shareable))
      return false;
    const std::vector<LanePick> picks = ChooseLanes(root_, kWarp);
    if (picks.empty() || picks[0].loop != &root_) return true;
    // What is left of a cut is too small to keep single threads busy.
    return facts_.is_part && Guess(root_.Iterations()) < kManyThreads / kWarp &&
           Guess(facts_.LongestRow()) > kColumnChunk;
  }

  void Elementwise() {
    if (root_.dims.empty()) return AddFallback({});
    const DimFacts& last = root_.dims.back();
    const DimFacts* partner =
        last.can_interleave ? TransposedPartner(root_, last, kWarp) : nullptr;
    if (partner != nullptr && facts_.can_share_rows && !facts_.is_part) {
      const int size = bytes_ <= 4 ? 64 : 32;
      AddExact({partner->extent - size / 4, last.extent - size / 4},
               {.tiling = {size, partner->name}});
    }
    ThreadPerElement({});
  }

  void Columns() {
    if (facts_.can_cut && !facts_.is_part) {
      const Index row = facts_.LongestRow();
      const Index rows = root_.Iterations();
      const Index chunk =
          Max(kColumnChunk, CeilDiv(row * rows, 8 * kManyThreads));
      AddExact({row - 2 * chunk, kManyThreads - rows},
               {.cut = {chunk, /*chunks_first=*/true}});
    }
    Schedule schedule;
    for (const LoopFacts& loop : root_.inner) {
      if (loop.accumulators == 0 || !loop.inner.empty() ||
          !loop.dims.back().can_interleave)
        continue;
      schedule.splits[loop.dims.back().name] = {
          .copies = loop.ops <= 16 ? 4 : 1, .peel = true};
    }
    ThreadPerElement(schedule);
  }

  void ThreadPerElement(Schedule schedule) {
    if (root_.dims.empty()) return AddFallback(schedule);
    const auto can_interleave = [](const DimFacts& dim) {
      return dim.can_interleave;
    };
    const bool can_unroll =
        root_.inner.empty() &&
        std::all_of(root_.dims.begin(), root_.dims.end(), can_interleave);
    const auto with = [&](int lanes) {
      const int copies =
          can_unroll &&
                  Guess(root_.Iterations()) * (root_.Iterations().is_constant()
                                                   ? 1
                                                   : kManyThreads) >
                      kManyThreads * lanes
              ? std::clamp(std::min(kBytesInFlight / (bytes_ * lanes),
                                    kUnrollBudget / 8 /
                                        (lanes * std::max(root_.ops, 1))),
                           1, 4)
              : 1;
      schedule.splits[root_.dims.back().name] = {
          .copies = copies,
          .threads = root_.ops > 200 ? kBlock / 2 : kBlock,
          .lanes = lanes};
      return schedule;
    };
    const Vectors vectors =
        root_.inner.empty() ? FindVectors({&root_}) : Vectors();
    if (vectors.lanes > 1)
      Add(vectors.conditions, with(vectors.lanes), vectors.assumptions);
    Add({}, with(1));
    AddFallback(with(1));
  }

  void Rows() {
    std::vector<const LoopFacts*> shared;
    int ops = 0;
    for (const LoopFacts& loop : root_.inner) {
      if (!loop.is_reorderable) continue;
      shared.push_back(&loop);
      ops = std::max(ops, loop.AllOps());
    }
    const Vectors vectors = FindVectors(shared);
    const bool can_hold =
        shared.size() == root_.inner.size() &&
        std::all_of(shared.begin(), shared.end(), [](const LoopFacts* loop) {
          return loop->inner.empty() &&
                 std::all_of(
                     loop->dims.begin(), loop->dims.end(),
                     [](const DimFacts& dim) { return dim.can_interleave; });
        });
    const int each = std::clamp(kUnrollBudget / 2 / std::max(ops, 1), 1,
                                kRowBytesPerThread / std::max(bytes_, 4));
    const Index row = facts_.LongestRow();
    std::vector<int64_t> limits = {kWarp, 4 * kWarp, int64_t{each} * kWarp,
                                   int64_t{each} * kBlock};
    if (row.is_constant()) limits = {std::max<int64_t>(row.constant(), 1)};
    if (!can_hold || (facts_.is_part && !row.is_constant())) limits.clear();
    for (const int64_t limit : limits) {
      if (limit > int64_t{each} * kBlock) continue;
      std::vector<Index> conditions = vectors.conditions;
      conditions.push_back(limit - row);
      if (vectors.lanes > 1 &&
          (limit > 4 * kWarp || vectors.conditions.empty())) {
        Add(conditions, HeldRows(shared, limit, each, vectors.lanes),
            vectors.assumptions);
      }
      Add({limit - row}, HeldRows(shared, limit, each, 1));
    }
    if (facts_.can_cut && !facts_.is_part) {
      AddExact(
          {row - kRowChunk - 1, kManyThreads / kBlock - root_.Iterations()},
          {.cut = {kRowChunk}});
    }
    const int lanes = vectors.conditions.empty() ? vectors.lanes : 1;
    AddFallback(StreamedRows(shared, can_hold ? std::min(4, each) : 1, lanes));
  }

  // Each row is read once, into the registers of as few threads as can hold it.
  Schedule HeldRows(absl::Span<const LoopFacts* const> loops, int64_t limit,
                    int each, int lanes) const {
    const int vectors = CeilDivide(limit, lanes);
    const int fewest = CeilToPowerOfTwo(CeilDivide(limit, each));
    // A group reads whole sectors, and is a warp if the row is long enough.
    const int threads =
        std::max({fewest, std::min(kWarp, CeilToPowerOfTwo(vectors / 2)), 2,
                  std::min(32 / (bytes_ * lanes), CeilToPowerOfTwo(vectors))});
    Schedule schedule = GroupPerRow(threads);
    schedule.staging = {limit, /*in_registers=*/true};
    for (const LoopFacts* loop : loops) {
      const int64_t length = std::min(
          ConstantUpperBound(loop->Iterations()).value_or(limit), limit);
      schedule.splits[loop->dims.back().name] = {
          .copies = std::max(CeilDivide(length, int64_t{threads} * lanes), 1),
          .threads = threads,
          .lanes = lanes,
          .is_one_step = true};
    }
    return schedule;
  }

  Schedule StreamedRows(absl::Span<const LoopFacts* const> loops, int copies,
                        int lanes) const {
    const int threads =
        Guess(facts_.LongestRow()) > 4 * kWarp * lanes ? kBlock : kWarp;
    Schedule schedule = GroupPerRow(threads);
    for (const LoopFacts* loop : loops)
      schedule.splits[loop->dims.back().name] = {
          .copies = copies, .threads = threads, .lanes = lanes};
    return schedule;
  }

  Schedule GroupPerRow(int threads) const {
    Schedule schedule;
    if (!root_.dims.empty() && threads <= kWarp)
      schedule.splits[root_.dims.back().name] = {.groups =
                                                     kBlock / 2 / threads};
    return schedule;
  }

  // The widest vectors that keep the loops' contiguous accesses aligned,
  // perhaps only if one size is a multiple of their lanes.
  Vectors FindVectors(absl::Span<const LoopFacts* const> loops) const {
    for (int lanes = kVectorBytes / bytes_; lanes > 1; lanes /= 2) {
      if (AreAligned(loops, lanes, {})) return {lanes};
      std::optional<Index> symbol;
      loops[0]->dims.back().extent.ForEachName([&](const AtomPtr& atom) {
        if (atom->kind == Atom::kSymbol) symbol = Index::Of(atom);
      });
      if (!symbol || facts_.is_part) continue;
      const Substitution rounded = {
          {symbol->AsAtom()->name, FloorDiv(*symbol, lanes) * lanes}};
      if (AreAligned(loops, lanes, rounded))
        return {lanes, {-Mod(*symbol, lanes)}, rounded};
    }
    return {};
  }

  static bool AreAligned(absl::Span<const LoopFacts* const> loops, int lanes,
                         const Substitution& assumptions) {
    bool has_vector = false;
    for (const LoopFacts* loop : loops) {
      const DimFacts& dim = loop->dims.back();
      const bool rows_end_with_a_vector =
          Mod(dim.extent.Substitute(assumptions), lanes) == 0;
      if (!dim.can_interleave || !loop->inner.empty() ||
          (loop->dims.size() > 1 && !rows_end_with_a_vector))
        return false;
      const Index first = Index::Variable("#vector", 0, dim.extent) * lanes;
      for (AccessFacts access : loop->accesses) {
        access.offset = access.offset.Substitute(assumptions);
        const std::optional<Index> stride = LaneStride(access, dim, lanes);
        if (stride == Index(0)) continue;
        // Any other stride would spread a warp over more memory than scalars
        // do.
        if (stride != Index(1) ||
            !access.offset.Substitute({{dim.name, first}}).DivideExactly(lanes))
          return false;
        has_vector = true;
      }
    }
    return has_vector;
  }

  // A variant with 32-bit indices. A part would rather have wide ones than a
  // second variant.
  void Add(std::vector<Index> conditions, Schedule schedule,
           Substitution assumptions = {}) {
    schedule.flatten = true;
    schedule.narrow_indices = !facts_.is_part || facts_.narrow_if.empty();
    if (schedule.narrow_indices)
      conditions.insert(conditions.end(), facts_.narrow_if.begin(),
                        facts_.narrow_if.end());
    variants_.push_back(
        {std::move(conditions), std::move(schedule), std::move(assumptions)});
  }

  void AddFallback(Schedule schedule) {
    schedule.flatten = true;
    schedule.narrow_indices = facts_.narrow_if.empty();
    AddExact({}, std::move(schedule));
  }

  void AddExact(std::vector<Index> conditions, Schedule schedule) {
    variants_.push_back({std::move(conditions), std::move(schedule)});
  }

  const KernelFacts& facts_;
  const LoopFacts& root_;
  const int bytes_;
  std::vector<Variant> variants_;
};

}  // namespace

Target CudaTarget() {
  return {"cuda", kMaxGeneratedSolveOrder,
          [](const KernelFacts& facts) { return Chooser(facts).Run(); },
          /*has_many_threads=*/true};
}

}  // namespace graft
