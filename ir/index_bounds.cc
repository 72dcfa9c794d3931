// Inequalities in the index algebra. A proof replaces the deepest atom by one
// of its bounds, again and again, until only symbols are left.

#include <algorithm>
#include <utility>

#include "graft/ir/index.h"

namespace graft {
namespace {

// index == atom * cofactor + rest.
struct Factored {
  Index cofactor;
  Index rest;
};

Factored FactorOut(const Index& index, const AtomPtr& atom) {
  Factored result = {0, index.constant()};
  for (Term term : index.terms()) {
    const auto found =
        std::find(term.factors.begin(), term.factors.end(), atom);
    Index& part = found == term.factors.end() ? result.rest : result.cofactor;
    if (found != term.factors.end()) term.factors.erase(found);
    part = part + Index::Of(term);
  }
  return result;
}

// The atoms other than symbols, deepest first.
std::vector<AtomPtr> BoundedAtoms(const Index& index) {
  std::vector<AtomPtr> atoms;
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->kind != Atom::kSymbol &&
          std::find(atoms.begin(), atoms.end(), atom) == atoms.end()) {
        atoms.push_back(atom);
      }
    }
  }
  std::stable_sort(
      atoms.begin(), atoms.end(),
      [](const AtomPtr& a, const AtomPtr& b) { return a->depth > b->depth; });
  return atoms;
}

// The common case needs no algebra: a sum of variables with constant bounds.
std::optional<int64_t> LeastOfLinear(const Index& index) {
  int64_t least = index.constant();
  for (const Term& term : index.terms()) {
    const Atom& atom = *term.factors[0];
    const bool rises = term.coefficient > 0;
    const Index& bound = rises ? atom.a : atom.b;
    int64_t part = 0;
    if (term.factors.size() > 1 || atom.kind != Atom::kVariable ||
        !bound.is_constant() ||
        __builtin_sub_overflow(bound.constant(), rises ? 0 : 1, &part) ||
        __builtin_mul_overflow(part, term.coefficient, &part) ||
        __builtin_add_overflow(least, part, &least)) {
      return std::nullopt;
    }
  }
  return least;
}

class Prover {
 public:
  bool NonNegative(const Index& index) {
    if (const auto least = LeastOfLinear(index)) return *least >= 0;
    if (--fuel_ < 0) return false;
    if (index.constant() >= 0 && AllTermsNonNegative(index)) return true;
    const std::vector<AtomPtr> atoms = BoundedAtoms(index);
    if (atoms.empty()) return false;
    const Atom& atom = *atoms[0];
    const Factored parts = FactorOut(index, atoms[0]);
    if (NonNegative(parts.cofactor)) return AtLowerBound(atom, parts);
    return NonNegative(-parts.cofactor) && AtUpperBound(atom, parts);
  }

 private:
  bool AllTermsNonNegative(const Index& index) {
    for (const Term& term : index.terms()) {
      if (term.coefficient < 0) return false;
    }
    for (const AtomPtr& atom : BoundedAtoms(index)) {
      if (!AtLowerBound(*atom, {1, 0})) return false;
    }
    return true;
  }

  bool At(const Index& value, const Factored& parts) {
    return NonNegative(value * parts.cofactor + parts.rest);
  }

  // With floordiv(a, d) replaced by the fraction numerator / d. An integer is
  // non-negative if it is over -1.
  bool AtFraction(const Index& numerator, const Index& d,
                  const Factored& parts) {
    return NonNegative(numerator * parts.cofactor + d * parts.rest + d - 1);
  }

  bool AtLowerBound(const Atom& atom, const Factored& parts) {
    switch (atom.kind) {
      case Atom::kVariable:
        return At(atom.a, parts);
      case Atom::kMod:
        return At(0, parts);
      case Atom::kMin:
        return At(atom.a, parts) && At(atom.b, parts);
      case Atom::kMax:
        return At(atom.a, parts) || At(atom.b, parts);
      case Atom::kFloorDiv:
        return (NonNegative(atom.a) && At(0, parts)) ||
               (HasPositiveDivisor(atom) &&
                AtFraction(atom.a - atom.b + 1, atom.b, parts));
      default:
        return false;
    }
  }

  bool AtUpperBound(const Atom& atom, const Factored& parts) {
    switch (atom.kind) {
      case Atom::kVariable:
        return At(atom.b - 1, parts);
      case Atom::kMod:
        return At(atom.b - 1, parts) ||
               (NonNegative(atom.a) && At(atom.a, parts));
      case Atom::kMin:
        return At(atom.a, parts) || At(atom.b, parts);
      case Atom::kMax:
        return At(atom.a, parts) && At(atom.b, parts);
      case Atom::kFloorDiv:
        return (HasPositiveDivisor(atom) &&
                AtFraction(atom.a, atom.b, parts)) ||
               (NonNegative(atom.a) && At(atom.a, parts));
      default:
        return false;
    }
  }

  // Any divisor may be taken as positive, unless it is plainly not.
  static bool HasPositiveDivisor(const Atom& atom) {
    return !atom.b.is_constant() || atom.b.constant() > 0;
  }

  // Keeps the worst case, which is exponential, short.
  int fuel_ = 300;
};

}  // namespace

bool ProveNonNegative(const Index& index) {
  return Prover().NonNegative(index);
}

Index Min(const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant())
    return std::min(a.constant(), b.constant());
  if (ProveAtMost(a, b)) return a;
  if (ProveAtMost(b, a)) return b;
  return Index::Of(Atom::Make(Atom::kMin, "", a, b));
}

Index Max(const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant())
    return std::max(a.constant(), b.constant());
  if (ProveAtMost(b, a)) return a;
  if (ProveAtMost(a, b)) return b;
  return Index::Of(Atom::Make(Atom::kMax, "", a, b));
}

std::optional<int64_t> ConstantUpperBound(const Index& index) {
  if (index.is_constant()) return index.constant();
  int64_t high = int64_t{1} << 40;
  if (!ProveAtMost(index, high)) return std::nullopt;
  int64_t low = -high;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (ProveAtMost(index, middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace graft
