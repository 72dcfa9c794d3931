#include "graft/backends/cuda/schedule_traffic.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "graft/rewrite/schedule/lane_choice.h"
#include "graft/rewrite/schedule/local_arrays.h"

namespace graft {
namespace {

// Past this stride, each thread has a sector of its own.
constexpr int kWorstScatter = 8;

bool IsShared(const AccessFacts& access) {
  return SpaceOf(access.buffer) == "shared";
}

std::optional<Index> LastAtom(const Index& index, Atom::Kind kind) {
  std::optional<Index> found;
  index.ForEachName([&](const AtomPtr& atom) {
    if (atom->kind == kind) found = Index::Of(atom);
  });
  return found;
}

// Once the loop is flattened, a vector must lie within its last dimension.
bool CanHaveLanes(const LoopFacts& loop, int lanes,
                  const Substitution& assumptions) {
  const DimFacts& last = loop.dims.back();
  if (!last.can_interleave || loop.AllLocalBytes() > 0) return false;
  if (loop.dims.size() == 1 && loop.inner.empty()) return true;
  // Only constant divisors show that the lanes agree on the other dimensions,
  // and only in indices: a path or a carried value would count as differing.
  const bool lanes_agree =
      !loop.holds_ordered_op &&
      std::all_of(loop.dims.begin() + 1, loop.dims.end(),
                  [](const DimFacts& dim) { return dim.extent.is_constant(); });
  return Mod(last.extent.Substitute(assumptions), lanes) == 0 &&
         (lanes_agree || CanUnroll(loop));
}

bool AreAligned(absl::Span<const LoopFacts* const> loops, int lanes,
                const Substitution& assumptions) {
  bool has_vector = false;
  for (const LoopFacts* loop : loops) {
    const DimFacts& dim = loop->dims.back();
    if (!CanHaveLanes(*loop, lanes, assumptions)) return false;
    const Index first = Index::Variable("#vector", 0, dim.extent) * lanes;
    for (AccessFacts access : loop->AllAccesses()) {
      access.offset = access.offset.Substitute(assumptions);
      const std::optional<Index> stride = LaneStride(access, dim, lanes);
      if (stride == Index(0) || IsShared(access)) continue;
      // Any other stride spreads a warp over more memory than scalars do.
      if (stride != Index(1) && stride != Index(-1)) return false;
      const Index lowest = first + (stride == Index(1) ? 0 : lanes - 1);
      if (!access.offset.Substitute({{dim.name, lowest}}).DivideExactly(lanes))
        return false;
      has_vector = true;
    }
  }
  return has_vector;
}

Vectors AlignedVectors(absl::Span<const LoopFacts* const> loops) {
  int bytes = 1;
  for (const LoopFacts* loop : loops)
    bytes = std::max(bytes, ElementBytes(*loop));
  const std::optional<Index> symbol =
      LastAtom(loops[0]->dims.back().extent, Atom::kSymbol);
  for (int lanes = kWordBytes / bytes; lanes > 1; lanes /= 2) {
    if (AreAligned(loops, lanes, {})) return {lanes};
    if (!symbol) continue;
    const Substitution rounded = {
        {symbol->AsAtom()->name, FloorDiv(*symbol, lanes) * lanes}};
    if (AreAligned(loops, lanes, rounded))
      return {lanes, {-Mod(*symbol, lanes)}, rounded};
  }
  return {};
}

}  // namespace

Vectors FindVectors(absl::Span<const LoopFacts* const> loops) {
  Vectors aligned = AlignedVectors(loops);
  int period = 1;
  for (const LoopFacts* loop : loops)
    period = std::max(period, loop->dims.back().period);
  const auto can_have_period = [&](const LoopFacts* loop) {
    return CanHaveLanes(*loop, period, {});
  };
  // A thread that has a whole period computes the common part once.
  if (period > (aligned.conditions.empty() ? aligned.lanes : 1) &&
      std::all_of(loops.begin(), loops.end(), can_have_period))
    return {period};
  return aligned;
}

bool CanUnroll(const LoopFacts& loop) {
  return loop.AllLocalBytes() == 0 &&
         std::all_of(loop.dims.begin(), loop.dims.end(),
                     [](const DimFacts& dim) { return dim.can_interleave; });
}

bool UsesSharedMemory(const LoopFacts& loop) {
  const std::vector<AccessFacts> accesses = loop.AllAccesses();
  return std::any_of(accesses.begin(), accesses.end(), IsShared);
}

int ElementBytes(const LoopFacts& loop) {
  int bytes = 1;
  for (const AccessFacts& access : loop.AllAccesses()) {
    if (access.offset.Uses(loop.dims.back().name))
      bytes = std::max(bytes, ByteWidth(access.buffer.element()));
  }
  return bytes;
}

int FreshBytes(const LoopFacts& loop) {
  int loaded = 0;
  int stored = 0;
  for (const AccessFacts& access : loop.accesses) {
    const auto moves_it = [&](const DimFacts& dim) {
      return access.offset.Uses(dim.name);
    };
    if (std::all_of(loop.dims.begin(), loop.dims.end(), moves_it))
      (access.is_store ? stored : loaded) += ByteWidth(access.buffer.element());
  }
  return std::max(loaded > 0 ? loaded : stored, 1);
}

int Scatter(absl::Span<const AccessFacts> accesses, const DimFacts& dim) {
  int total = 0;
  for (const AccessFacts& access : accesses) {
    const std::optional<Index> stride = LaneStride(access, dim, kWarpThreads);
    const bool is_gather = stride == Index(0) && !dim.can_interleave &&
                           LastAtom(access.offset, Atom::kRuntime);
    total += stride && stride->is_constant() && !is_gather
                 ? static_cast<int>(std::min<int64_t>(
                       std::abs(stride->constant()), kWorstScatter))
                 : kWorstScatter;
  }
  return total;
}

}  // namespace graft
