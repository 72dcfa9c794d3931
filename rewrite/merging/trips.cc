#include "graft/rewrite/merging/trips.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/limits.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/rules/integer_values.h"

namespace graft {

namespace merging {
namespace {

// A smaller one keeps any count of trips that can be run within 64 bits.
constexpr int64_t kLargeStep = 1 << 12;

using Values = std::vector<Value>;

// Within the range at which bind_index saturates.
bool IsModerate(const Index& index) {
  return ProveAtMost(index, kLargestRuntimeIndex) &&
         ProveAtMost(-kLargestRuntimeIndex, index);
}

// The axis, and the index along it, that no other trip shares.
std::optional<std::pair<int, Index>> OwnSlice(const Op& access,
                                              const LoopDim& trip) {
  const std::vector<Index>& at = access.attributes().GetIndexes("at");
  for (int axis = 0; axis < std::ssize(at); ++axis) {
    const std::optional<Index> stride = at[axis].StrideOf(trip.name());
    if (stride && stride->is_constant() && *stride != 0 &&
        (at[axis] - *stride * trip.variable).IsSize())
      return std::pair(axis, at[axis]);
  }
  return std::nullopt;
}

bool TripsAreIndependent(const Op& loop, const LoopDim& trip) {
  const Block& body = loop.region();
  absl::flat_hash_map<Value, const Op*> first_store;
  body.Walk([&](Op& op) {
    if (op.Is(Opcode::kStore) && !IsDefinedIn(body, RootBuffer(op.operand(1))))
      first_store.try_emplace(RootBuffer(op.operand(1)), &op);
  });
  bool are_independent = loop.num_results() == 0;
  body.Walk([&](Op& op) {
    if (!IsAccess(op)) return;
    const Value buffer = op.operands().back();
    const auto store = first_store.find(RootBuffer(buffer));
    if (store == first_store.end()) return;
    const auto slice = OwnSlice(op, trip);
    are_independent &= slice && slice == OwnSlice(*store->second, trip) &&
                       buffer.type() == store->second->operand(1).type() &&
                       IsHostBuffer(buffer) && !MayHaveAlias(store->first);
  });
  return are_independent;
}

class Numberer {
 public:
  Numberer(Op& kernel, Builder& b) : kernel_(kernel), b_(b), cloner_(b) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run() {
    cloner_.Clone(kernel_);
    // Only now can a buffer tell whose it is.
    for (size_t i = 0; i < outermost_.size() && b_.ok(); ++i) {
      std::vector<LoopDim> dims = LoopView(*outermost_[i]).dims();
      if (TripsAreIndependent(*outermost_[i], dims[0]))
        outermost_[i]->SetAttribute("iterators",
                                    std::vector<std::string>{"parallel"});
    }
  }

 private:
  bool Visit(Op& op) {
    if (op.Is(Opcode::kBindIndex)) return VisitBinding(op);
    if (op.Is(Opcode::kRepeat)) VisitRepeat(op);
    return op.Is(Opcode::kRepeat);
  }

  bool VisitBinding(const Op& op) {
    const std::optional<Index> value = AsIndex(cloner_(op.operand(0)));
    if (!value || !IsModerate(*value)) return false;
    cloner_
        .substitution()[op.attributes().GetIndex("variable").AsAtom()->name] =
        *value;
    return true;
  }

  // What the op carries at the position when `trips` are done, if that is a
  // counter. Its index_value wraps around just as it does.
  std::optional<Index> Counter(const Op& op, int position,
                               const Index& trips) const {
    const Value first = cloner_(op.operand(position));
    const std::optional<Index> start = AsIndex(first);
    const int64_t step = start ? StepOf(op.region(), position) : 0;
    if (!start || !IsModerate(*start) || step == 0 ||
        std::abs(step / kLargeStep) > 0)
      return std::nullopt;
    return *start + trips * step;
  }

  // All that the op carries, with `others` wherever there is no counter.
  Values Carried(const Op& op, const Index& trips,
                 absl::Span<const Value> others) {
    Values all;
    const Value* other = others.begin();
    for (int i = 0; i < op.num_operands(); ++i) {
      const std::optional<Index> counter = Counter(op, i, trips);
      all.push_back(counter ? b_.IndexValue(*counter, op.operand(i).element())
                            : *other++);
    }
    return all;
  }

  Values WithoutCounters(const Op& op, absl::Span<const Value> all) const {
    Values others;
    for (int i = 0; i < op.num_operands(); ++i) {
      if (!Counter(op, i, 0)) others.push_back(all[i]);
    }
    return others;
  }

  void VisitRepeat(const Op& op) {
    const Index& count = op.attributes().GetIndex("count");
    const LoopDim trip = b_.Dim(Iterator::kReduction, kTripName, 0, count);
    const Values results = b_.Loop(
        {.dims = {trip},
         .initial_values = WithoutCounters(op, cloner_(op.operands()))},
        [&](absl::Span<const Value> others) {
          return WithoutCounters(
              op,
              cloner_.Inline(op.region(), Carried(op, trip.variable, others)));
        });
    if (!b_.ok()) return;
    if (op.parent() == &kernel_) outermost_.push_back(b_.previous());
    cloner_.Map(op.results(), Carried(op, Max(count, 0), results));
  }

  Op& kernel_;
  Builder& b_;
  Cloner cloner_;
  std::vector<Op*> outermost_;
};

}  // namespace

Op* NumberTrips(Op& kernel, Builder& b) {
  Numberer(kernel, b).Run();
  return b.previous();
}

bool CountsTrips(const LoopDim& dim) {
  return !dim.is_parallel() && dim.name().starts_with(kTripName);
}

}  // namespace merging

}  // namespace graft
