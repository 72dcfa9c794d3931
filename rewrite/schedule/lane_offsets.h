// Turns a load whose place differs from lane to lane by data into a gather.

#ifndef GRAFT_REWRITE_SCHEDULE_LANE_OFFSETS_H_
#define GRAFT_REWRITE_SCHEDULE_LANE_OFFSETS_H_

#include <map>
#include <string>

#include "graft/ir/builder.h"

namespace graft {

// Computes the offsets as a vector, and loads with them. `lane_values` has a
// local array for each run-time value that differs by lane. Null if the load's
// conditions differ by lane too, or its offsets might not fit 32 bits.
Value LoadWithOffsets(const OpSpec& load, const Index& lane,
                      const std::map<std::string, Value>& lane_values,
                      Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_LANE_OFFSETS_H_
