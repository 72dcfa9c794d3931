// Gives the trips of a kernel's counted loops a variable, so that their indices
// can be reasoned about.

#ifndef GRAFT_REWRITE_MERGING_TRIPS_H_
#define GRAFT_REWRITE_MERGING_TRIPS_H_

#include "graft/ir/builder.h"
#include "graft/ir/loop.h"

namespace graft {

namespace merging {

// Adds a copy of the kernel, and returns it, or null on an error. Each repeat
// becomes a loop, and its counters become functions of the loop's variable. An
// outermost one whose trips are independent, as those of a map are, is
// parallel.
Op* NumberTrips(Op& kernel, Builder& b);

// Starts the name of such a loop's variable, and of those that stand for it.
inline constexpr char kTripName[] = "trip";
// Whether the dimension runs a repeat's trips, in order.
bool CountsTrips(const LoopDim& dim);

}  // namespace merging

}  // namespace graft

#endif  // GRAFT_REWRITE_MERGING_TRIPS_H_
