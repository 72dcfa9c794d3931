#include "graft/rewrite/rules/algebra.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace graft {
namespace {

Condition IsOfClass(const Pattern& x, TypeClasses classes,
                    absl::string_view noun) {
  return {absl::StrCat(x.node().variable, " is ", noun), [=](const Match& m) {
            return (ClassOf(m[x].element()) & classes) != 0;
          }};
}

}  // namespace

#define GRAFT_OPERANDS_1 a
#define GRAFT_OPERANDS_2 a, b
#define GRAFT_OPERANDS_3 a, b, c
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, ...)          \
  Pattern Name(GRAFT_PATTERNS_##arity) {                       \
    return Pattern(Opcode::k##Name, {GRAFT_OPERANDS_##arity}); \
  }
#include "graft/ir/elementwise_ops.inc"
#undef GRAFT_ELEMENTWISE

Pattern operator+(const Pattern& a, const Pattern& b) { return Add(a, b); }
Pattern operator-(const Pattern& a, const Pattern& b) { return Subtract(a, b); }
Pattern operator*(const Pattern& a, const Pattern& b) { return Multiply(a, b); }
Pattern operator/(const Pattern& a, const Pattern& b) { return Divide(a, b); }
Pattern operator%(const Pattern& a, const Pattern& b) {
  return Remainder(a, b);
}
Pattern operator&(const Pattern& a, const Pattern& b) { return And(a, b); }
Pattern operator|(const Pattern& a, const Pattern& b) { return Or(a, b); }
Pattern operator^(const Pattern& a, const Pattern& b) { return Xor(a, b); }
Pattern operator-(const Pattern& a) { return Negate(a); }

Pattern Compare(const Pattern& a, const Pattern& b, std::string direction) {
  return Pattern(Opcode::kCompare, {a, b})
      .With("comparison_direction", std::move(direction));
}

Pattern Select(const Pattern& condition, const Pattern& on_true,
               const Pattern& on_false) {
  return Pattern(Opcode::kSelect, {condition, on_true, on_false});
}

Pattern BitcastConvert(const Pattern& x) {
  return Pattern(Opcode::kBitcastConvert, {x});
}
Pattern Convert(const Pattern& x) { return Pattern(Opcode::kConvert, {x}); }
Pattern Reshape(const Pattern& x) { return Pattern(Opcode::kReshape, {x}); }

Pattern BroadcastInDim(const Pattern& x, const Axes& dimensions) {
  return Pattern(Opcode::kBroadcastInDim, {x})
      .With("broadcast_dimensions", dimensions);
}

Pattern Reverse(const Pattern& x, const Axes& dimensions) {
  return Pattern(Opcode::kReverse, {x}).With("dimensions", dimensions);
}

Pattern Transpose(const Pattern& x, const Axes& permutation) {
  return Pattern(Opcode::kTranspose, {x}).With("permutation", permutation);
}

Condition IsBool(const Pattern& x) { return IsOfClass(x, kBools, "a bool"); }
Condition IsInteger(const Pattern& x) {
  return IsOfClass(x, kIntegers, "an integer");
}
Condition IsUnsigned(const Pattern& x) {
  return IsOfClass(x, kUnsigned, "unsigned");
}
Condition IsFloat(const Pattern& x) { return IsOfClass(x, kFloats, "a float"); }
Condition IsComplex(const Pattern& x) {
  return IsOfClass(x, kComplexes, "complex");
}

Condition HasResultType(const Pattern& x) {
  return {absl::StrCat(x.node().variable, " has the result's type"),
          [=](const Match& m) {
            return m.root().num_results() == 1 &&
                   m[x].type() == m.root().result().type();
          }};
}

Condition operator!(const Condition& a) {
  return {absl::StrCat("not (", a.description, ")"),
          [=](const Match& m) { return !a.holds(m); }};
}

Condition operator||(const Condition& a, const Condition& b) {
  return {absl::StrCat(a.description, " or ", b.description),
          [=](const Match& m) { return a.holds(m) || b.holds(m); }};
}

}  // namespace graft
