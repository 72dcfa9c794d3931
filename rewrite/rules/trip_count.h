// Recognises counted loops.

#ifndef GRAFT_REWRITE_RULES_TRIP_COUNT_H_
#define GRAFT_REWRITE_RULES_TRIP_COUNT_H_

#include <optional>

#include "graft/ir/index.h"
#include "graft/ir/op.h"

namespace graft {

// How often the body of a while runs, if its condition only compares a counter
// with a limit: the counter moves by a constant step and can't wrap around, and
// its start and limit follow from constants and sizes. Negative means never.
std::optional<Index> TripCount(const Op& loop);

}  // namespace graft

#endif  // GRAFT_REWRITE_RULES_TRIP_COUNT_H_
