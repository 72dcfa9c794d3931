#include "graft/rewrite/bufferization/index_ranges.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>

#include "graft/ir/limits.h"
#include "graft/rewrite/size_bounds.h"

namespace graft {
namespace {

constexpr int64_t kSmallMultiple = 1 << 10;
// A checked term stays within this, which leaves room for sums.
constexpr int kProductBits = 58;
constexpr int64_t kLargestProduct = int64_t{1} << kProductBits;

// False if data could make it arbitrarily large or small.
bool IsBoundedBySizes(const Index& index) {
  bool uses_data = false;
  Index sizes = int64_t{1} << 32;
  const std::function<void(const Index&)> collect = [&](const Index& part) {
    part.ForEachName([&](const AtomPtr& atom) {
      if (atom->kind == Atom::kSymbol) sizes = sizes + Index::Of(atom);
      uses_data |= atom->kind == Atom::kRuntime;
      collect(atom->a);
      collect(atom->b);
    });
  };
  collect(index);
  return !uses_data ||
         (ProveAtMost(index, sizes) && ProveAtMost(-sizes, index));
}

}  // namespace

std::vector<Index> IndexRanges::ConditionsFor(const Term& term) {
  const Factors factors = FactorsOf(term);
  std::vector<Index> conditions;
  for (const Index& factor : factors.unbounded) {
    const Index limit =
        FloorDiv(int64_t{1} << (kProductBits / factors.unbounded.size()),
                 Max(factors.rest, 1));
    conditions.insert(conditions.end(), {limit - factor, limit + factor});
  }
  return conditions;
}

std::optional<Index> IndexRanges::RiskyMagnitude(const Index& index) {
  Index sum = Range{index.constant(), index.constant()}.Magnitude();
  for (const Term& term : index.terms()) {
    const Factors factors = FactorsOf(term);
    sum =
        sum + factors.rest + (factors.unbounded.empty() ? 0 : kLargestProduct);
  }
  if (IsAlwaysAtMost(sum, std::numeric_limits<int64_t>::max()))
    return std::nullopt;
  return sum;
}

IndexRanges::Factors IndexRanges::FactorsOf(const Term& term) {
  Factors factors = {{}, Range{term.coefficient, term.coefficient}.Magnitude()};
  const bool is_small_multiple =
      term.factors.size() == 1 &&
      std::abs(term.coefficient / kSmallMultiple) < 1;
  for (const AtomPtr& atom : term.factors) {
    const Index product = factors.rest * RangeOf(atom).Magnitude();
    const bool is_safe =
        is_small_multiple &&
        (factors.rest == 1 || IsAlwaysAtMost(product, kLargestProduct));
    if (is_safe || IsBoundedBySizes(Index::Of(atom))) {
      factors.rest = product;
    } else {
      factors.unbounded.push_back(Index::Of(atom));
    }
  }
  return factors;
}

IndexRanges::Range IndexRanges::RangeOf(const Index& index) {
  Range sum = {index.constant(), index.constant()};
  for (const Term& term : index.terms()) {
    const Range range = RangeOf(term);
    sum = {sum.least + range.least, sum.most + range.most};
  }
  return sum;
}

IndexRanges::Range IndexRanges::RangeOf(const Term& term) {
  const Factors factors = FactorsOf(term);
  if (!factors.unbounded.empty()) return {-kLargestProduct, kLargestProduct};
  if (term.factors.size() > 1) return {-factors.rest, factors.rest};
  const Range range = RangeOf(term.factors[0]);
  const Index a = range.least * term.coefficient;
  const Index b = range.most * term.coefficient;
  return term.coefficient > 0 ? Range{a, b} : Range{b, a};
}

IndexRanges::Range IndexRanges::RangeOf(const AtomPtr& atom) {
  if (const auto found = ranges_.find(atom); found != ranges_.end())
    return found->second;
  const Range a = RangeOf(atom->a);
  const Range b = RangeOf(atom->b);
  Range& range = ranges_[atom];
  switch (atom->kind) {
    case Atom::kRuntime:
      return range = {-kLargestRuntimeIndex, kLargestRuntimeIndex};
    case Atom::kVariable:
      return range = {a.least, b.most};
    case Atom::kFloorDiv:
      if (atom->b.is_constant() && atom->b.constant() > 0)
        return range = {FloorDiv(a.least, atom->b), FloorDiv(a.most, atom->b)};
      return range = {Min(FloorDiv(a.least, Max(b.least, 1)), 0),
                      Max(FloorDiv(a.most, Max(b.least, 1)), 0)};
    case Atom::kMod:
      return range = {0, b.most};
    case Atom::kMin:
      return range = {Min(a.least, b.least), Min(a.most, b.most)};
    case Atom::kMax:
      return range = {Max(a.least, b.least), Max(a.most, b.most)};
    default:
      return range = {Index::Of(atom), Index::Of(atom)};
  }
}

}  // namespace graft
