#include "graft/rewrite/schedule/lane_choice.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "graft/rewrite/period.h"

namespace graft {
namespace {

// In cycles, for a whole vector.
constexpr double kShuffledAccess = 5;
constexpr double kCombineLanes = 20;
// The local arrays of all the lanes are on the stack, and fit the L2 cache.
constexpr int64_t kMaxLaneArrayBytes = 512 << 10;
// Of a body that is unrolled for its transposes, and of an inner one.
constexpr int kMaxPartnerOps = 600;
constexpr int kMaxTransposedOps = 256;
constexpr int kMaxAccumulators = 32;

struct Choice {
  double cost;
  std::vector<LanePick> picks;
};

// A loop's accesses, sorted into those that differ only by a constant.
class Neighbours {
 public:
  explicit Neighbours(const LoopFacts& loop) {
    for (const AccessFacts& access : loop.accesses)
      constants_[KeyOf(access)].push_back(access.offset.constant());
    for (auto& [key, constants] : constants_) absl::c_sort(constants);
  }

  // The like accesses less than `reach` elements away, itself included.
  int64_t Of(const AccessFacts& access, int64_t reach) const {
    const std::vector<int64_t>& constants = constants_.at(KeyOf(access));
    const absl::int128 own = access.offset.constant();
    return std::max<int64_t>(absl::c_lower_bound(constants, own + reach) -
                                 absl::c_upper_bound(constants, own - reach),
                             0);
  }

 private:
  using Key = std::tuple<Value, bool, Index>;

  static Key KeyOf(const AccessFacts& access) {
    return {access.buffer, access.is_store,
            access.offset - access.offset.constant()};
  }

  absl::flat_hash_map<Key, std::vector<int64_t>> constants_;
};

// The elements that one iteration moves on by, if the access is strided in
// `dim` and, with its neighbours, walks along a row in `inner`; or else 0.
int64_t RowStep(const LoopFacts& inner, const Neighbours& near,
                const AccessFacts& access, const DimFacts& dim, int lanes) {
  const std::optional<Index> stride = LaneStride(access, dim, lanes);
  if (access.is_local || !stride || ProveAtMost(*stride, 1)) return 0;
  const std::optional<Index> step = LaneStride(access, inner.dims.back(), 1);
  return step && step->is_constant() && step->constant() > 0 &&
                 step->constant() <= near.Of(access, lanes)
             ? step->constant()
             : 0;
}

// `copies` of the body stand side by side, and fill the gaps in its rows.
double AccessCost(const Neighbours& near, const AccessFacts& access,
                  const DimFacts& dim, int lanes, int64_t copies) {
  const std::optional<Index> stride = LaneStride(access, dim, lanes);
  if (stride == Index(0) || stride == Index(1)) return 1;
  if (stride == Index(-1)) return 2;
  // What is both written and read is shuffled only in whole rows.
  const bool fills_rows =
      stride && stride->is_constant() &&
      near.Of(access, stride->constant()) == stride->constant();
  if (access.is_local && !fills_rows) return lanes * 8;
  if (access.gathers_along.empty() && PeriodOf(access.offset, dim.name) > 1)
    return 2;
  const int64_t neighbours = near.Of(access, lanes * copies);
  const bool is_transposed_pair =
      neighbours == 2 && copies > 1 && !access.is_store && stride != Index(2);
  if (stride && (neighbours > 2 || is_transposed_pair)) return kShuffledAccess;
  if (stride == Index(-2) && !access.is_store) return kShuffledAccess;
  // Whole vectors are read and shuffled, however few of their elements count.
  if (stride && stride->is_constant() && stride->constant() > 0 &&
      stride->constant() <=
          (access.is_store ? neighbours : neighbours * lanes / 2)) {
    return 2.0 * static_cast<double>(stride->constant()) /
           static_cast<double>(neighbours);
  }
  // Each lane has a cache line of its own, which hurts stores the most.
  return lanes * (access.is_store ? 3 : 2);
}

// Of one iteration of `loop`, with the lanes as `pick` has them.
double VectorCost(const LoopFacts& loop, const LanePick& pick, int lanes) {
  const DimFacts& dim = *pick.dim;
  const bool transposes = CopiesToTranspose(loop, pick, lanes) > 1;
  const int copies =
      &loop == pick.loop ? PartnerOf(loop, dim, lanes).copies : 1;
  const Neighbours near(loop);
  double cost = 1 + loop.cycles;
  for (const AccessFacts& access : loop.accesses) {
    cost += transposes && RowStep(loop, near, access, dim, lanes) > 0
                ? kShuffledAccess
                : AccessCost(near, access, dim, lanes, copies);
  }
  for (const LoopFacts& inner : loop.inner)
    cost += inner.TypicalIterations() * VectorCost(inner, pick, lanes);
  return cost;
}

Choice Choose(const LoopFacts& loop, int lanes) {
  Choice best = {1.0 + loop.cycles + static_cast<double>(loop.accesses.size()),
                 {}};
  for (const LoopFacts& inner : loop.inner) {
    const Choice within = Choose(inner, lanes);
    best.cost += within.cost;
    best.picks.insert(best.picks.end(), within.picks.begin(),
                      within.picks.end());
  }
  best.cost *= loop.TypicalIterations();
  for (const DimFacts& dim : loop.dims) {
    if (!dim.can_interleave ||
        loop.AllLocalBytes() * lanes > kMaxLaneArrayBytes)
      continue;
    const auto extent = static_cast<double>(Guess(dim.extent));
    const double cost = loop.TypicalIterations() / extent *
                            std::ceil(extent / lanes) *
                            VectorCost(loop, {&loop, &dim}, lanes) +
                        kCombineLanes * loop.accumulators;
    if (cost <= best.cost) best = {cost, {{&loop, &dim}}};
  }
  return best;
}

}  // namespace

std::vector<LanePick> ChooseLanes(const LoopFacts& loop, int lanes) {
  return Choose(loop, lanes).picks;
}

std::optional<Index> LaneStride(const AccessFacts& access, const DimFacts& dim,
                                int lanes) {
  if (absl::c_linear_search(access.gathers_along, dim.name))
    return std::nullopt;
  if (absl::c_linear_search(access.owners, dim.name))
    return access.offset.Uses(dim.name) ? std::nullopt
                                        : std::optional<Index>(1);
  if (std::optional<Index> stride = access.offset.StrideOf(dim.name))
    return stride;
  // Within one vector, a quotient may be constant and a remainder linear.
  const Index step = Index::Variable("#step", 0, CeilDiv(dim.extent, lanes));
  const Index lane = Index::Variable("#lane", 0, lanes);
  return access.offset.Substitute({{dim.name, step * lanes + lane}})
      .StrideOf("#lane");
}

const DimFacts* TransposedPartner(const LoopFacts& loop, const DimFacts& dim,
                                  int lanes, int parts) {
  const Neighbours near(loop);
  for (const AccessFacts& access : loop.accesses) {
    const std::optional<Index> stride = LaneStride(access, dim, lanes);
    if (!stride || ProveAtMost(*stride, parts) ||
        (parts > 1 && near.Of(access, parts) != parts))
      continue;
    for (const DimFacts& other : loop.dims) {
      if (&other != &dim && other.can_interleave &&
          LaneStride(access, other, lanes) == Index(parts))
        return &other;
    }
  }
  return nullptr;
}

Partner PartnerOf(const LoopFacts& loop, const DimFacts& dim, int lanes) {
  // A gather is a loop over the lanes, and too long to copy.
  const auto gathers = [&](const AccessFacts& access) {
    return absl::c_linear_search(access.gathers_along, dim.name);
  };
  if (loop.accumulators > 0 || loop.AllLocalBytes() > 0 ||
      std::any_of(loop.accesses.begin(), loop.accesses.end(), gathers))
    return {};
  for (const int parts : {1, 2}) {
    const DimFacts* partner = TransposedPartner(loop, dim, lanes, parts);
    if (partner == nullptr) continue;
    const int copies = static_cast<int>(
        std::min<int64_t>(Guess(partner->extent), lanes / parts));
    if (copies > 0 && copies * loop.AllOps() <= kMaxPartnerOps)
      return {partner, copies};
  }
  return {};
}

int CopiesToTranspose(const LoopFacts& inner, const LanePick& pick, int lanes) {
  if (&inner == pick.loop || !inner.inner.empty() ||
      !inner.dims.back().can_interleave || pick.loop->AllLocalBytes() == 0)
    return 1;
  const Neighbours near(inner);
  int64_t copies = 1;
  for (const AccessFacts& access : inner.accesses) {
    if (const int64_t step = RowStep(inner, near, access, *pick.dim, lanes))
      copies = std::max(copies, lanes / step);
  }
  copies = std::min(copies, Guess(inner.dims.back().extent));
  // Each copy has accumulators of its own.
  const bool fits = copies * inner.ops <= kMaxTransposedOps &&
                    copies * inner.accumulators <= kMaxAccumulators;
  return fits ? static_cast<int>(copies) : 1;
}

}  // namespace graft
