// Finds the dimensions along which neighbouring lanes touch neighbouring
// memory. A CPU's vector and a GPU's warp want the same thing.

#ifndef GRAFT_REWRITE_SCHEDULE_LANE_CHOICE_H_
#define GRAFT_REWRITE_SCHEDULE_LANE_CHOICE_H_

#include <optional>
#include <vector>

#include "graft/rewrite/schedule/kernel_facts.h"

namespace graft {

struct LanePick {
  const LoopFacts* loop;
  const DimFacts* dim;
};

// The cheapest way to use the lanes: on a dimension of the loop itself, or else
// within each of its inner loops. Empty if scalar code is as good.
std::vector<LanePick> ChooseLanes(const LoopFacts& loop, int lanes);

// The distance between the elements of neighbouring lanes, if it is fixed.
std::optional<Index> LaneStride(const AccessFacts& access, const DimFacts& dim,
                                int lanes);

// Another dimension, along which a load or store that is strided in `dim` is
// contiguous; null if there is none. An element may be in `parts` accesses, as
// a complex number is.
const DimFacts* TransposedPartner(const LoopFacts& loop, const DimFacts& dim,
                                  int lanes, int parts = 1);

// How many iterations of that partner to unroll; 1 if none would pay.
struct Partner {
  const DimFacts* dim = nullptr;
  int copies = 1;
};
Partner PartnerOf(const LoopFacts& loop, const DimFacts& dim, int lanes);

// Lanes with local arrays copy rows in and out. This many iterations of
// `inner`, along its last dimension, make its strided accesses whole rows that
// are transposed in registers. It is 1 for any other loop.
int CopiesToTranspose(const LoopFacts& inner, const LanePick& pick, int lanes);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_LANE_CHOICE_H_
