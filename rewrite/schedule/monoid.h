// A loop's combiner, made into something that can be split.

#ifndef GRAFT_REWRITE_SCHEDULE_MONOID_H_
#define GRAFT_REWRITE_SCHEDULE_MONOID_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"

namespace graft {

// Each part of a split reduction must start from an identity, so that the
// initial values count only once. A combiner with no known identity gets one: a
// last accumulator that says whether the others hold anything yet.
class Monoid {
 public:
  using Values = std::vector<Value>;

  // `outer` maps the values that the combiner takes from around it.
  Monoid(const Block& combiner, Builder& builder,
         std::function<Value(Value)> outer);

  // True if long runs of it lose accuracy unless they are blocked.
  bool IsFloatSum() const;
  Values Identity() const;
  // Makes an element of the monoid from the loop's contributions.
  Values Lift(Values contributions) const;
  // These take scalars and vectors alike.
  Values Combine(const Values& a, const Values& b) const;
  // The loop's results, from its initial values and all that was combined.
  Values Finish(Values initial_values, const Values& total) const;
  // Combine, for the arguments of a region.
  Values CombinePairs(absl::Span<const Value> pairs) const;

 private:
  const Block* combiner_;
  Builder* b_;
  std::function<Value(Value)> outer_;
  std::vector<Tensor> identities_;
  bool has_flag_ = false;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_MONOID_H_
