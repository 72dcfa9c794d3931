#include "graft/rewrite/schedule/unflattening.h"

#include <algorithm>
#include <optional>

#include "graft/rewrite/period.h"

namespace graft {
namespace {

void AddDivisors(const Index& index, const Index& variable,
                 std::vector<Index>& divisors) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named()) continue;
      AddDivisors(atom->a, variable, divisors);
      AddDivisors(atom->b, variable, divisors);
      if ((atom->kind == Atom::kFloorDiv || atom->kind == Atom::kMod) &&
          atom->a == variable && atom->b.IsSize() && !IsPeriod(atom->b) &&
          std::find(divisors.begin(), divisors.end(), atom->b) ==
              divisors.end())
        divisors.push_back(atom->b);
    }
  }
}

}  // namespace

std::vector<Index> UnflattenedExtents(const LoopView& loop, const LoopDim& dim,
                                      const Index& trips) {
  std::vector<Index> divisors;
  if (dim.lower() == 0 && dim.step == 1) {
    loop.body().Walk([&](Op& op) {
      op.attributes().ForEachIndex([&](const Index& index) {
        AddDivisors(index, dim.variable, divisors);
      });
    });
  }
  // Each stride is a multiple of the next. A divisor goes where it fits.
  std::vector<Index> strides = {trips, 1};
  for (const Index& divisor : divisors) {
    const auto place = std::adjacent_find(
        strides.begin(), strides.end(),
        [&](const Index& above, const Index& below) {
          return above.DivideExactly(divisor) && divisor.DivideExactly(below);
        });
    if (place != strides.end()) strides.insert(place + 1, divisor);
  }
  std::vector<Index> extents;
  for (size_t d = 0; d + 1 < strides.size(); ++d)
    extents.push_back(strides[d].DivideExactly(strides[d + 1]).value_or(trips));
  return extents;
}

}  // namespace graft
