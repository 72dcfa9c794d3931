// Copies a loop's body for several iterations at once: side by side as unrolled
// instances, and within each as the lanes of vectors.

#ifndef GRAFT_REWRITE_SCHEDULE_REPLICATOR_H_
#define GRAFT_REWRITE_SCHEDULE_REPLICATOR_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/schedule/dependence.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// One unrolled copy of a body.
struct Instance {
  // An iteration past the end of the dimension `name` has a negative condition.
  struct Guard {
    std::string name;
    Index condition;
  };

  // An instance of an inner body, which sees this one's values.
  Instance Fork() const { return {this, substitution, guards, lane_values}; }
  Value operator()(Value original) const;
  std::vector<Value> operator()(absl::Span<const Value> originals) const;

  const Instance* outer = nullptr;
  Substitution substitution = {};
  std::vector<Guard> guards = {};
  // The run-time values that differ from lane to lane, each in a local array.
  std::map<std::string, Value> lane_values = {};
  absl::flat_hash_map<Value, Value> values = {};
};

// Where the copies go.
struct Placement {
  int lanes() const {
    return lane ? static_cast<int>(lane->AsAtom()->b.constant()) : 1;
  }

  std::optional<Index> lane = {};
  std::string lane_dim = {};  // The dimension that the lanes share.
  // Every thread of a group runs this code, so only one of them may store.
  bool is_group_wide = false;
};

// A scalar as a vector, unless there is only one lane.
Value Widen(Value value, int lanes);
// Whether the guard holds, for each lane if that matters.
Value Holds(const Instance::Guard& guard, const Placement& placement,
            Builder& b);

// Copies an op with no region for each instance. Instances that would compute
// the same value share it.
void Replicate(const Op& op, absl::Span<Instance> instances,
               const Placement& placement, const Schedule& schedule,
               const Dependence& dependence, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_REPLICATOR_H_
