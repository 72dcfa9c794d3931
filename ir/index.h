// The one algebra of sizes and indices.

#ifndef GRAFT_IR_INDEX_H_
#define GRAFT_IR_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

class Index;
struct Atom;
// Atoms are interned: equal atoms are the same object.
using AtomPtr = std::shared_ptr<const Atom>;

// Both are keyed by the name of a symbol or variable.
using Substitution = std::map<std::string, Index, std::less<>>;
using Bindings = std::map<std::string, int64_t, std::less<>>;

// A coefficient times a product of one or more atoms.
struct Term {
  int64_t coefficient;
  std::vector<AtomPtr> factors;
  bool operator==(const Term&) const = default;
};

// An immutable integer expression in normal form: a constant plus a sum of
// terms, in an order that is the same in every process.
class Index {
 public:
  Index(int64_t constant = 0)  // NOLINT(google-explicit-constructor)
      : constant_(constant) {}

  // A size, fixed for a whole call and never negative. Names are identifiers,
  // in any script; Function::NewName makes unique ones.
  static Index Symbol(absl::string_view name);
  // A loop variable or a lane, with lower <= variable < upper.
  static Index Variable(absl::string_view name, const Index& lower,
                        const Index& upper);
  // An integer that the program computes, named by a bind_index op.
  static Index Runtime(absl::string_view name);
  static Index Of(AtomPtr atom);
  static Index Of(const Term& term);

  bool is_constant() const { return terms_ == nullptr; }
  // The constant term, which is the whole value if is_constant().
  int64_t constant() const { return constant_; }
  absl::Span<const Term> terms() const;
  // Non-null if the whole expression is one atom.
  const Atom* AsAtom() const;

  // Visits each symbol, variable and run-time value, perhaps more than once.
  // A variable's bounds are not entered.
  void ForEachName(absl::FunctionRef<void(const AtomPtr&)> visit) const;
  bool Uses(absl::string_view name) const;
  // The sum of Atom::operations.
  int64_t CountOperations() const;
  // True if it has no variables and no run-time values.
  bool IsSize() const;
  // True if constant arithmetic left 64 bits, or the expression grew past the
  // limits. Nothing is then provable.
  bool Overflowed() const;

  // Also rewrites the bounds of the variables that stay.
  Index Substitute(const Substitution& substitution) const;
  // Empty on an unbound name, overflow, or a divisor that is not positive.
  std::optional<int64_t> Evaluate(const Bindings& bindings) const;
  // The same, with a function that finds a name's value, or else returns null.
  using Lookup = absl::FunctionRef<const int64_t*(const AtomPtr& name)>;
  std::optional<int64_t> EvaluateWith(Lookup lookup) const;
  // The s in s*name + rest, if neither s nor rest uses the name.
  std::optional<Index> StrideOf(absl::string_view name) const;
  // The quotient, if each term is a multiple of `divisor`, itself one term.
  std::optional<Index> DivideExactly(const Index& divisor) const;

  // As in "2*N + floordiv(i, 4) - 1", with mod, min and max likewise.
  std::string ToString() const;
  size_t Hash() const;
  template <typename H>
  friend H AbslHashValue(H state, const Index& index) {
    return H::combine(std::move(state), index.Hash());
  }

  // Compares normal forms: `a != b` does not prove that the values differ.
  friend bool operator==(const Index& a, const Index& b);
  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, const Index& b);
  friend Index operator-(const Index& a) { return a * -1; }
  friend Index operator-(const Index& a, const Index& b) { return a + -b; }

 private:
  static Index Normalize(int64_t constant, std::vector<Term> terms);

  int64_t constant_;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum Kind : uint8_t {
    kSymbol,
    kRuntime,
    kVariable,
    kFloorDiv,
    kMod,
    kMin,
    kMax,
    kOverflow,
  };

  // Interns the atom as it is given, without simplifying it.
  static AtomPtr Make(Kind kind, absl::string_view name, Index a, Index b);
  bool is_named() const { return kind <= kVariable; }

  Kind kind;
  std::string name;
  Index a;    // The first operand, or a variable's lower bound.
  Index b;    // The second operand, or a variable's upper bound (exclusive).
  int depth;  // Greater than that of every atom in a and b.
  int operations;  // Its floordivs, mods, mins and maxes, when written out.
  size_t hash;
};

// The algebra takes each divisor to be positive.
Index FloorDiv(const Index& a, const Index& b);
Index CeilDiv(const Index& a, const Index& b);
Index Mod(const Index& a, const Index& b);
Index Min(const Index& a, const Index& b);
Index Max(const Index& a, const Index& b);
Index Product(absl::Span<const Index> factors);

// Sound but not complete: false means "not proved".
bool ProveNonNegative(const Index& index);
inline bool ProveAtMost(const Index& a, const Index& b) {
  return ProveNonNegative(b - a);
}
// A constant that `index` never exceeds, if one can be found.
std::optional<int64_t> ConstantUpperBound(const Index& index);

// Between row-major coordinates and offsets.
Index Linearize(absl::Span<const Index> at, absl::Span<const Index> dims);
std::vector<Index> Delinearize(const Index& offset,
                               absl::Span<const Index> dims);

}  // namespace graft

#endif  // GRAFT_IR_INDEX_H_
