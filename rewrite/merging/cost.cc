#include "graft/rewrite/merging/cost.h"

#include <algorithm>
#include <cmath>

#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/target.h"

namespace graft {

namespace merging {
namespace {

constexpr int kCostlyOp = 12;
constexpr int64_t kTypicalSize = 1024;
constexpr double kTypicalTrips = 8;  // Of a while.

struct Sharing {
  double width;
  // A shared loop's results go through memory, and on a GPU past a barrier.
  double overhead;
};

double Iterations(const Op& loop) {
  double iterations = 1;
  for (const LoopDim& dim : LoopView(loop).dims()) {
    const Index extent = dim.upper() - dim.lower();
    Substitution typical;
    extent.ForEachName([&](const AtomPtr& atom) {
      if (atom->kind == Atom::kSymbol) typical[atom->name] = kTypicalSize;
    });
    iterations *= static_cast<double>(
        ConstantUpperBound(extent.Substitute(typical)).value_or(kTypicalSize));
  }
  return iterations;
}

// With lanes or threads to spare, and without.
struct Cost {
  double shared = 0;
  double alone = 0;
};

Cost BlockCost(const Block& block, const Sharing& sharing) {
  Cost total;
  for (const Op& op : block) {
    Cost cost = {static_cast<double>(CostOf(op)),
                 static_cast<double>(CostOf(op))};
    for (int i = 0; i < op.num_regions(); ++i) {
      const Cost region = BlockCost(op.region(i), sharing);
      cost = {cost.shared + region.shared, cost.alone + region.alone};
    }
    const double trips = op.Has(kLoop)    ? Iterations(op)
                         : IsHostLoop(op) ? kTypicalTrips
                                          : 1;
    double shared = trips * cost.shared;
    if (op.Has(kLoop) && (op.num_regions() > 1 || LoopView(op).dims().empty() ||
                          LoopView(op).dims()[0].is_parallel()))
      shared = std::min(shared, std::ceil(trips / sharing.width) * cost.alone +
                                    sharing.overhead);
    total = {total.shared + shared, total.alone + trips * cost.alone};
  }
  return total;
}

}  // namespace

int CostOf(const Op& op) {
  if (op.Has(kCostly)) return kCostlyOp;
  return op.Has(kElementwise) || IsAccess(op) ? 1 : 0;
}

double SharedCost(const Block& block, const Target& target) {
  return BlockCost(block,
                   target.has_many_threads ? Sharing{32, 80} : Sharing{8, 40})
      .shared;
}

}  // namespace merging

}  // namespace graft
