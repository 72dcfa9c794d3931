#include "graft/rewrite/period.h"

#include <algorithm>

namespace graft {

int PeriodOf(const Index& index, absl::string_view variable) {
  int period = 1;
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named()) continue;
      period = std::max(
          {period, PeriodOf(atom->a, variable), PeriodOf(atom->b, variable)});
      // The algebra has taken the multiples of the divisor out of the dividend.
      const Index moving = atom->a - atom->a.constant();
      if ((atom->kind == Atom::kFloorDiv || atom->kind == Atom::kMod) &&
          IsPeriod(atom->b) && moving.AsAtom() != nullptr &&
          moving.AsAtom()->name == variable) {
        period = std::max(period, static_cast<int>(atom->b.constant()));
      }
    }
  }
  return period;
}

}  // namespace graft
