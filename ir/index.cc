// The normal form, and the ring operations on it. Division is in
// index_division.cc, and bounds are in index_bounds.cc.

#include "graft/ir/index.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/ir/limits.h"

namespace graft {
namespace {

// Holds the live atoms only, so a process that compiles for ever stays small.
class AtomTable {
 public:
  static AtomTable& Get() {
    static auto* const table = new AtomTable;
    return *table;
  }

  AtomPtr Intern(Atom atom) {
    const std::lock_guard lock(mutex_);
    const auto [first, end] = atoms_.equal_range(atom.hash);
    for (auto it = first; it != end; ++it) {
      const Atom& other = *it->second.address;
      if (other.kind == atom.kind && other.name == atom.name &&
          other.a == atom.a && other.b == atom.b) {
        if (AtomPtr live = it->second.weak.lock()) return live;
      }
    }
    AtomPtr made(new Atom(std::move(atom)), [this](const Atom* dead) {
      Forget(dead);
      delete dead;
    });
    atoms_.emplace(made->hash, Entry{made.get(), made});
    return made;
  }

 private:
  struct Entry {
    const Atom* address;
    std::weak_ptr<const Atom> weak;
  };

  void Forget(const Atom* atom) {
    const std::lock_guard lock(mutex_);
    auto [it, end] = atoms_.equal_range(atom->hash);
    while (it != end && it->second.address != atom) ++it;
    if (it != end) atoms_.erase(it);
  }

  // If memory runs out in Intern, the new atom is forgotten under its lock.
  std::recursive_mutex mutex_;
  std::unordered_multimap<size_t, Entry> atoms_;
};

template <typename T>
int Order(const T& a, const T& b) {
  return a < b ? -1 : static_cast<int>(b < a);
}

int Compare(const Index& a, const Index& b);

int Compare(const AtomPtr& a, const AtomPtr& b) {
  if (a == b) return 0;
  if (int order = Order(a->kind, b->kind)) return order;
  if (int order = a->name.compare(b->name)) return order;
  if (int order = Compare(a->a, b->a)) return order;
  return Compare(a->b, b->b);
}

bool Precedes(const AtomPtr& a, const AtomPtr& b) { return Compare(a, b) < 0; }

// Longer products come first.
int CompareFactors(const Term& a, const Term& b) {
  if (int order = Order(b.factors.size(), a.factors.size())) return order;
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (int order = Compare(a.factors[i], b.factors[i])) return order;
  }
  return 0;
}

int Compare(const Index& a, const Index& b) {
  if (int order = Order(b.terms().size(), a.terms().size())) return order;
  for (size_t i = 0; i < a.terms().size(); ++i) {
    const Term& x = a.terms()[i];
    const Term& y = b.terms()[i];
    if (int order = CompareFactors(x, y)) return order;
    if (int order = Order(x.coefficient, y.coefficient)) return order;
  }
  return Order(a.constant(), b.constant());
}

// Sums and products this large only come from runaway expansion.
constexpr size_t kMaxTerms = 1 << 14;
constexpr size_t kMaxFactors = 256;

Index Overflow() { return Index::Of(Atom::Make(Atom::kOverflow, "", 0, 0)); }

// Overflow swallows whatever it meets, so it only ever stands alone.
bool IsOverflow(const Index& index) {
  return !index.is_constant() &&
         index.terms()[0].factors[0]->kind == Atom::kOverflow;
}

int DepthOf(const Index& index) {
  int depth = -1;
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors)
      depth = std::max(depth, atom->depth);
  }
  return depth;
}

bool AnyName(const Index& index, absl::FunctionRef<bool(const AtomPtr&)> test) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named() ? test(atom)
                           : AnyName(atom->a, test) || AnyName(atom->b, test)) {
        return true;
      }
    }
  }
  return false;
}

bool IsTouchedBy(const Index& index, const Substitution& substitution) {
  return AnyName(index, [&](const AtomPtr& atom) {
    return substitution.contains(atom->name) ||
           IsTouchedBy(atom->a, substitution) ||
           IsTouchedBy(atom->b, substitution);
  });
}

Index SubstituteAtom(const AtomPtr& atom, const Substitution& substitution) {
  if (atom->is_named()) {
    const auto found = substitution.find(atom->name);
    if (found != substitution.end()) return found->second;
  }
  const Index a = atom->a.Substitute(substitution);
  const Index b = atom->b.Substitute(substitution);
  if (a == atom->a && b == atom->b) return Index::Of(atom);
  switch (atom->kind) {
    case Atom::kFloorDiv:
      return FloorDiv(a, b);
    case Atom::kMod:
      return Mod(a, b);
    case Atom::kMin:
      return Min(a, b);
    case Atom::kMax:
      return Max(a, b);
    default:
      return Index::Variable(atom->name, a, b);
  }
}

std::optional<int64_t> EvaluateAtom(const AtomPtr& pointer,
                                    Index::Lookup lookup) {
  const Atom& atom = *pointer;
  if (atom.is_named()) {
    const int64_t* value = lookup(pointer);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  const std::optional<int64_t> a = atom.a.EvaluateWith(lookup);
  const std::optional<int64_t> b = atom.b.EvaluateWith(lookup);
  if (!a || !b || atom.kind == Atom::kOverflow) return std::nullopt;
  if (atom.kind == Atom::kMin) return std::min(*a, *b);
  if (atom.kind == Atom::kMax) return std::max(*a, *b);
  if (*b <= 0) return std::nullopt;
  return (atom.kind == Atom::kMod ? Mod(*a, *b) : FloorDiv(*a, *b)).constant();
}

std::string AtomToString(const Atom& atom) {
  if (atom.is_named()) return atom.name;
  if (atom.kind == Atom::kOverflow) return "overflow";
  constexpr const char* kFunctions[] = {"floordiv", "mod", "min", "max"};
  return absl::StrCat(kFunctions[atom.kind - Atom::kFloorDiv], "(",
                      atom.a.ToString(), ", ", atom.b.ToString(), ")");
}

void AppendTerm(const Term& term, std::string& out) {
  const bool negative = term.coefficient < 0;
  if (out.empty()) {
    if (negative) out = "-";
  } else {
    // The least coefficient has no positive that could be subtracted.
    out += term.coefficient == INT64_MIN ? " + -" : negative ? " - " : " + ";
  }
  const auto bits = static_cast<uint64_t>(term.coefficient);
  const uint64_t magnitude = negative ? -bits : bits;
  std::vector<std::string> parts;
  if (magnitude != 1 || term.factors.empty())
    parts.push_back(absl::StrCat(magnitude));
  for (const AtomPtr& atom : term.factors) parts.push_back(AtomToString(*atom));
  out += absl::StrJoin(parts, "*");
}

}  // namespace

AtomPtr Atom::Make(Kind kind, absl::string_view name, Index a, Index b) {
  if (IsOverflow(a) || IsOverflow(b)) {
    if (kind != kVariable) return Make(kOverflow, "", 0, 0);
  }
  if ((kind == kMin || kind == kMax) && Compare(b, a) < 0) std::swap(a, b);
  const int depth = 1 + std::max(DepthOf(a), DepthOf(b));
  // Parts are shared, so this can double with each op, as walking it would.
  const int64_t operations =
      kind <= kVariable ? 0 : 1 + a.CountOperations() + b.CountOperations();
  if (operations > kMaxIndexOperations ||
      (operations > 0 && depth > kMaxDerivedIndexNesting))
    return Make(kOverflow, "", 0, 0);
  const size_t hash = absl::HashOf(kind, name, a, b);
  return AtomTable::Get().Intern({kind, std::string(name), std::move(a),
                                  std::move(b), depth,
                                  static_cast<int>(operations), hash});
}

Index Index::Symbol(absl::string_view name) {
  return Of(Atom::Make(Atom::kSymbol, name, 0, 0));
}

Index Index::Variable(absl::string_view name, const Index& lower,
                      const Index& upper) {
  return Of(Atom::Make(Atom::kVariable, name, lower, upper));
}

Index Index::Runtime(absl::string_view name) {
  return Of(Atom::Make(Atom::kRuntime, name, 0, 0));
}

Index Index::Of(AtomPtr atom) {
  std::vector<Term> terms(1, {1, {}});
  terms[0].factors.push_back(std::move(atom));
  return Normalize(0, std::move(terms));
}

Index Index::Of(const Term& term) {
  if (term.factors.empty()) return term.coefficient;
  return Normalize(0, {term});
}

Index Index::Normalize(int64_t constant, std::vector<Term> terms) {
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
    return CompareFactors(a, b) < 0;
  });
  size_t kept = 0;
  for (Term& term : terms) {
    if (kept == 0 || terms[kept - 1].factors != term.factors) {
      std::swap(terms[kept++], term);
    } else if (int64_t& sum = terms[kept - 1].coefficient;
               __builtin_add_overflow(sum, term.coefficient, &sum)) {
      return Overflow();
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  Index result = constant;
  if (!terms.empty()) {
    result.terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
  }
  return result;
}

absl::Span<const Term> Index::terms() const {
  if (terms_ == nullptr) return {};
  return *terms_;
}

const Atom* Index::AsAtom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1
             ? term.factors[0].get()
             : nullptr;
}

void Index::ForEachName(absl::FunctionRef<void(const AtomPtr&)> visit) const {
  AnyName(*this, [&](const AtomPtr& atom) {
    visit(atom);
    return false;
  });
}

bool Index::Uses(absl::string_view name) const {
  return AnyName(*this,
                 [&](const AtomPtr& atom) { return atom->name == name; });
}

int64_t Index::CountOperations() const {
  int64_t count = 0;
  for (const Term& term : terms()) {
    for (const AtomPtr& atom : term.factors) count += atom->operations;
  }
  return count;
}

bool Index::IsSize() const {
  return !AnyName(
      *this, [](const AtomPtr& atom) { return atom->kind != Atom::kSymbol; });
}

bool Index::Overflowed() const { return IsOverflow(*this); }

Index Index::Substitute(const Substitution& substitution) const {
  if (substitution.empty() || !IsTouchedBy(*this, substitution)) return *this;
  Index sum = constant_;
  for (const Term& term : terms()) {
    Index product = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      product = product * SubstituteAtom(atom, substitution);
    }
    sum = sum + product;
  }
  return sum;
}

std::optional<int64_t> Index::Evaluate(const Bindings& bindings) const {
  return EvaluateWith([&](const AtomPtr& name) {
    const auto found = bindings.find(name->name);
    return found != bindings.end() ? &found->second : nullptr;
  });
}

std::optional<int64_t> Index::EvaluateWith(Lookup lookup) const {
  int64_t sum = constant_;
  for (const Term& term : terms()) {
    int64_t product = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      const std::optional<int64_t> factor = EvaluateAtom(atom, lookup);
      if (!factor || __builtin_mul_overflow(product, *factor, &product))
        return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

std::optional<Index> Index::StrideOf(absl::string_view name) const {
  Index stride;
  for (const Term& term : terms()) {
    Term others = {term.coefficient, {}};
    int occurrences = 0;
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named() && atom->name == name) {
        ++occurrences;
      } else if (!atom->is_named() &&
                 (atom->a.Uses(name) || atom->b.Uses(name))) {
        return std::nullopt;
      } else {
        others.factors.push_back(atom);
      }
    }
    if (occurrences > 1) return std::nullopt;
    if (occurrences == 1) stride = stride + Of(others);
  }
  return stride;
}

std::string Index::ToString() const {
  std::string text;
  for (const Term& term : terms()) AppendTerm(term, text);
  if (constant_ != 0 || text.empty()) AppendTerm({constant_, {}}, text);
  return text;
}

size_t Index::Hash() const {
  size_t hash = absl::HashOf(constant_);
  for (const Term& term : terms()) {
    hash = absl::HashOf(hash, term.coefficient);
    for (const AtomPtr& atom : term.factors)
      hash = absl::HashOf(hash, atom->hash);
  }
  return hash;
}

bool operator==(const Index& a, const Index& b) {
  return a.constant_ == b.constant_ &&
         (a.terms_ == b.terms_ || a.terms() == b.terms());
}

Index operator+(const Index& a, const Index& b) {
  int64_t constant = 0;
  if (IsOverflow(a) || IsOverflow(b) ||
      a.terms().size() + b.terms().size() > kMaxTerms ||
      __builtin_add_overflow(a.constant_, b.constant_, &constant)) {
    return Overflow();
  }
  if (a.is_constant() || b.is_constant()) {
    Index sum = a.is_constant() ? b : a;
    sum.constant_ = constant;
    return sum;
  }
  std::vector<Term> terms;
  terms.reserve(a.terms_->size() + b.terms_->size());
  terms.insert(terms.end(), a.terms_->begin(), a.terms_->end());
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return Index::Normalize(constant, std::move(terms));
}

Index operator*(const Index& a, const Index& b) {
  if (int64_t product = 0; a.is_constant() && b.is_constant()) {
    const bool overflowed =
        __builtin_mul_overflow(a.constant_, b.constant_, &product);
    return overflowed ? Overflow() : product;
  }
  if (a == 1) return b;
  if (b == 1) return a;
  if (a == 0 || b == 0) return 0;
  int64_t constant = 0;
  if (IsOverflow(a) || IsOverflow(b) ||
      a.terms().size() * b.terms().size() > kMaxTerms ||
      __builtin_mul_overflow(a.constant_, b.constant_, &constant)) {
    return Overflow();
  }
  std::vector<Term> terms;
  terms.reserve((a.terms().size() + 1) * (b.terms().size() + 1) - 1);
  bool overflowed = false;
  const auto add_product = [&](const Term& x, const Term& y) {
    if (x.coefficient == 0 || y.coefficient == 0) return;
    Term& product = terms.emplace_back();
    overflowed |= __builtin_mul_overflow(x.coefficient, y.coefficient,
                                         &product.coefficient);
    std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(),
               y.factors.end(), std::back_inserter(product.factors), Precedes);
    overflowed |= product.factors.size() > kMaxFactors;
  };
  for (const Term& x : a.terms()) {
    add_product(x, {b.constant_, {}});
    for (const Term& y : b.terms()) add_product(x, y);
  }
  for (const Term& y : b.terms()) add_product({a.constant_, {}}, y);
  return overflowed ? Overflow() : Index::Normalize(constant, std::move(terms));
}

Index Product(absl::Span<const Index> factors) {
  Index product = 1;
  for (const Index& factor : factors) product = product * factor;
  return product;
}

}  // namespace graft
