// Which loop variables a kernel's run-time values, and its path, depend on.

#ifndef GRAFT_REWRITE_SCHEDULE_DEPENDENCE_H_
#define GRAFT_REWRITE_SCHEDULE_DEPENDENCE_H_

#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/op.h"

namespace graft {

// True for a control op, and for a loop that carries values from trip to trip.
bool RunsInOrder(const Op& op);

bool UsesRuntimeValue(const Op& op);

class Dependence {
 public:
  explicit Dependence(const Op& kernel);

  // True if the index may differ from one value of the variable to the next.
  bool Varies(const Index& index, const std::string& variable) const;
  // Likewise for a selector, and for what a control op or a serial loop gives.
  bool Varies(Value value, const std::string& variable) const;
  // The variables that reach the op's indices by way of run-time values.
  std::vector<std::string> ThroughData(const Op& op) const;

 private:
  using Names = std::set<std::string>;

  void Visit(const Block& block, const Names& enclosing);
  void VisitCarrier(const Op& op, const Names& enclosing, const Names& bounds);

  void AddRuntimeSources(const Index& index, Names& names) const;

  absl::flat_hash_map<std::string, Names> sources_;  // By run-time name.
  absl::flat_hash_map<Value, Names> values_;
  bool has_grown_ = false;  // What a loop carries has more sources than it had.
};

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_DEPENDENCE_H_
