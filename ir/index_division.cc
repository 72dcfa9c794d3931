// Division in the index algebra. Its job is to undo linearisation, so that
// reshapes and loop splits leave no floordiv or mod behind.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "graft/ir/index.h"

namespace graft {
namespace {

// a == quotient * divisor + rest.
struct Division {
  Index quotient;
  Index rest;
};

Term LeadingTerm(const Index& index) {
  return index.is_constant() ? Term{index.constant(), {}} : index.terms()[0];
}

bool IsOneTerm(const Index& index) {
  return index.is_constant() ||
         (index.terms().size() == 1 && index.constant() == 0);
}

std::optional<Term> DivideTerm(Term term, const Term& divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const AtomPtr& factor : divisor.factors) {
    const auto found =
        std::find(term.factors.begin(), term.factors.end(), factor);
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

Term CommonFactor(Term a, const Term& b) {
  if (a.coefficient == std::numeric_limits<int64_t>::min()) return {1, {}};
  Term common = {std::gcd(a.coefficient, b.coefficient), {}};
  for (const AtomPtr& factor : b.factors) {
    const auto found = std::find(a.factors.begin(), a.factors.end(), factor);
    if (found == a.factors.end()) continue;
    common.factors.push_back(factor);
    a.factors.erase(found);
  }
  return common;
}

// Takes out what is visibly a multiple of the divisor.
Division TakeMultiples(const Index& a, const Index& divisor) {
  const Term leading = LeadingTerm(divisor);
  Index quotient;
  if (divisor.is_constant()) {
    quotient = a.constant() / divisor.constant() -
               (a.constant() % divisor.constant() < 0 ? 1 : 0);
  }
  for (const Term& term : a.terms()) {
    if (const std::optional<Term> part = DivideTerm(term, leading))
      quotient = quotient + Index::Of(*part);
  }
  if (a.is_constant() && divisor.is_constant()) {
    const int64_t rest = a.constant() % divisor.constant();
    return {quotient, rest < 0 ? rest + divisor.constant() : rest};
  }
  return {quotient, a - quotient * divisor};
}

// The true quotient and remainder, if bounds settle them.
std::optional<Division> Settle(const Division& division, const Index& divisor) {
  for (const int borrow : {0, 1}) {
    const Index rest = division.rest + divisor * borrow;
    if (ProveNonNegative(rest) && ProveAtMost(rest, divisor - 1)) {
      return Division{division.quotient - borrow, rest};
    }
  }
  return std::nullopt;
}

Index MakeAtom(Atom::Kind kind, const Index& a, const Index& b) {
  return Index::Of(Atom::Make(kind, "", a, b));
}

// The true quotient and remainder, each as simple as it can be made.
Division Divide(const Index& a, const Index& b) {
  if (b == 1) return {a, 0};
  if (LeadingTerm(b).coefficient <= 0 || a.Overflowed() || b.Overflowed()) {
    return {MakeAtom(Atom::kFloorDiv, a, b), MakeAtom(Atom::kMod, a, b)};
  }
  Division parts = TakeMultiples(a, b);
  if (parts.rest == 0 || (a.is_constant() && b.is_constant())) return parts;
  if (std::optional<Division> settled = Settle(parts, b)) return *settled;
  if (!IsOneTerm(b)) parts = {0, a};

  // (g*u + v) / (g*d) is u / d when 0 <= v < g.
  for (const Term& term :
       IsOneTerm(b) ? parts.rest.terms() : absl::Span<const Term>()) {
    const Index g = Index::Of(CommonFactor(term, LeadingTerm(b)));
    if (g == 1) continue;
    const std::optional<Division> by_g =
        Settle(TakeMultiples(parts.rest, g), g);
    const std::optional<Index> d = b.DivideExactly(g);
    if (!by_g || !d) continue;
    const Division inner = Divide(by_g->quotient, *d);
    return {parts.quotient + inner.quotient, inner.rest * g + by_g->rest};
  }

  Division result = {MakeAtom(Atom::kFloorDiv, parts.rest, b),
                     MakeAtom(Atom::kMod, parts.rest, b)};
  if (const Atom* inner = parts.rest.AsAtom()) {
    if (inner->kind == Atom::kFloorDiv) {
      result.quotient = FloorDiv(inner->a, inner->b * b);
    } else if (inner->kind == Atom::kMod) {
      if (const std::optional<Index> ratio = inner->b.DivideExactly(b)) {
        result = {Mod(FloorDiv(inner->a, b), *ratio), Mod(inner->a, b)};
      }
    }
  }
  return {parts.quotient + result.quotient, result.rest};
}

// Writes each outermost mod(a, b) as a - b*floordiv(a, b).
Index ExpandMods(const Index& index) {
  Index sum = index.constant();
  for (const Term& term : index.terms()) {
    Index product = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      product = product * (atom->kind == Atom::kMod
                               ? atom->a - atom->b * FloorDiv(atom->a, atom->b)
                               : Index::Of(atom));
    }
    sum = sum + product;
  }
  return sum;
}

}  // namespace

std::optional<Index> Index::DivideExactly(const Index& divisor) const {
  if (!IsOneTerm(divisor) || LeadingTerm(divisor).coefficient <= 0)
    return std::nullopt;
  Division division = TakeMultiples(*this, divisor);
  if (division.rest != 0) return std::nullopt;
  return std::move(division.quotient);
}

Index FloorDiv(const Index& a, const Index& b) { return Divide(a, b).quotient; }
Index CeilDiv(const Index& a, const Index& b) { return FloorDiv(a + b - 1, b); }
Index Mod(const Index& a, const Index& b) { return Divide(a, b).rest; }

Index Linearize(absl::Span<const Index> at, absl::Span<const Index> dims) {
  Index offset;
  for (size_t i = 0; i < at.size(); ++i) offset = offset * dims[i] + at[i];
  const int64_t operations = offset.CountOperations();
  if (operations == 0) return offset;
  const Index expanded = ExpandMods(offset);
  return !expanded.Overflowed() && expanded.CountOperations() < operations
             ? expanded
             : offset;
}

std::vector<Index> Delinearize(const Index& offset,
                               absl::Span<const Index> dims) {
  std::vector<Index> at(dims.size());
  if (dims.empty() || Product(dims) == 0) return at;
  Index outer = offset;
  for (size_t i = dims.size() - 1; i > 0; --i) {
    Division division = Divide(outer, dims[i]);
    at[i] = std::move(division.rest);
    outer = std::move(division.quotient);
  }
  if (dims[0] != 1) at[0] = outer;
  return at;
}

}  // namespace graft
