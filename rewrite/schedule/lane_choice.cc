#include "graft/rewrite/schedule/lane_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace graft {
namespace {

// In cycles, for a whole vector.
constexpr double kShuffledAccess = 5;
constexpr double kCombineLanes = 20;

struct Choice {
  double cost;
  std::vector<LanePick> picks;
};

double Trips(const LoopFacts& loop) {
  double trips = 1;
  for (const DimFacts& dim : loop.dims)
    trips *= static_cast<double>(Guess(dim.extent));
  return trips;
}

double AccessCost(const LoopFacts& loop, const AccessFacts& access,
                  const DimFacts& dim, int lanes) {
  const std::optional<Index> stride = LaneStride(access, dim, lanes);
  if (stride == Index(0) || stride == Index(1)) return 1;
  if (stride == Index(-1)) return 2;
  const auto neighbours =
      std::count_if(loop.accesses.begin(), loop.accesses.end(),
                    [&](const AccessFacts& other) {
                      return other.buffer == access.buffer &&
                             (other.offset - access.offset).is_constant();
                    });
  if (stride && neighbours > 2) return kShuffledAccess;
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

// Of one iteration of `loop`, with the lanes on `dim`.
double VectorCost(const LoopFacts& loop, const DimFacts& dim, int lanes) {
  double cost = 1 + loop.cycles;
  for (const AccessFacts& access : loop.accesses)
    cost += AccessCost(loop, access, dim, lanes);
  for (const LoopFacts& inner : loop.inner)
    cost += Trips(inner) * VectorCost(inner, dim, lanes);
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
  best.cost *= Trips(loop);
  for (const DimFacts& dim : loop.dims) {
    if (!dim.can_interleave) continue;
    const auto extent = static_cast<double>(Guess(dim.extent));
    const double cost = Trips(loop) / extent * std::ceil(extent / lanes) *
                            VectorCost(loop, dim, lanes) +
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
  const std::vector<std::string>& gathered = access.gathers_along;
  if (std::find(gathered.begin(), gathered.end(), dim.name) != gathered.end())
    return std::nullopt;
  if (std::optional<Index> stride = access.offset.StrideOf(dim.name))
    return stride;
  // Within one vector, a quotient may be constant and a remainder linear.
  const Index step = Index::Variable("#step", 0, CeilDiv(dim.extent, lanes));
  const Index lane = Index::Variable("#lane", 0, lanes);
  return access.offset.Substitute({{dim.name, step * lanes + lane}})
      .StrideOf("#lane");
}

const DimFacts* TransposedPartner(const LoopFacts& loop, const DimFacts& dim,
                                  int lanes) {
  for (const AccessFacts& access : loop.accesses) {
    const std::optional<Index> stride = LaneStride(access, dim, lanes);
    if (!stride || ProveAtMost(*stride, 1)) continue;
    for (const DimFacts& other : loop.dims) {
      if (&other != &dim && other.can_interleave &&
          LaneStride(access, other, lanes) == Index(1))
        return &other;
    }
  }
  return nullptr;
}

}  // namespace graft
