#include "graft/rewrite/divisors.h"

#include <algorithm>

namespace graft {

void GuardDivisors(const Index& index, std::vector<Index>& guards) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named()) continue;
      GuardDivisors(atom->a, guards);
      GuardDivisors(atom->b, guards);
      if (atom->kind != Atom::kFloorDiv && atom->kind != Atom::kMod) continue;
      const Index guard = atom->b - 1;
      if (!ProveNonNegative(guard) &&
          std::find(guards.begin(), guards.end(), guard) == guards.end())
        guards.push_back(guard);
    }
  }
}

}  // namespace graft
