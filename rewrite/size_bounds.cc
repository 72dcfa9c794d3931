#include "graft/rewrite/size_bounds.h"

#include <algorithm>
#include <cmath>

#include "graft/ir/limits.h"

namespace graft {
namespace {

// A rough bound on the magnitude of a size, whatever the inputs are.
double WorstCase(const Index& size) {
  double sum = std::abs(static_cast<double>(size.constant()));
  for (const Term& term : size.terms()) {
    double product = std::abs(static_cast<double>(term.coefficient));
    for (const AtomPtr& atom : term.factors) {
      product *= atom->kind == Atom::kSymbol
                     ? static_cast<double>(kMaxTensorBytes)
                     : std::max(WorstCase(atom->a), WorstCase(atom->b));
    }
    sum += product;
  }
  return sum;
}

}  // namespace

bool IsAlwaysAtMost(const Index& size, int64_t limit) {
  return !size.Overflowed() &&
         (size.is_constant() ? size.constant() <= limit
                             : WorstCase(size) < static_cast<double>(limit));
}

}  // namespace graft
