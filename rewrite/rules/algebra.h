// Spells patterns and conditions as the builder spells ops:
//
//   const Pattern x = Pattern::Any("x");
//   Rule("add-zero", x + 0, x).If(IsInteger(x))

#ifndef GRAFT_REWRITE_RULES_ALGEBRA_H_
#define GRAFT_REWRITE_RULES_ALGEBRA_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graft/rewrite/engine/pattern.h"
#include "graft/rewrite/engine/rule.h"

namespace graft {

// ---- Elementwise ops: Abs(a), Add(a, b), Exp(a), ...

#define GRAFT_PATTERNS_1 const Pattern& a
#define GRAFT_PATTERNS_2 GRAFT_PATTERNS_1, const Pattern& b
#define GRAFT_PATTERNS_3 GRAFT_PATTERNS_2, const Pattern& c
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, ...) \
  Pattern Name(GRAFT_PATTERNS_##arity);
#include "graft/ir/elementwise_ops.inc"
#undef GRAFT_ELEMENTWISE

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern operator%(const Pattern& a, const Pattern& b);
Pattern operator&(const Pattern& a, const Pattern& b);
Pattern operator|(const Pattern& a, const Pattern& b);
Pattern operator^(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a);

// `direction` is "EQ", "LT", ...
Pattern Compare(const Pattern& a, const Pattern& b, std::string direction);
Pattern Select(const Pattern& condition, const Pattern& on_true,
               const Pattern& on_false);

// ---- Ops to any type. In a replacement, that is the root's.

Pattern BitcastConvert(const Pattern& x);
Pattern Convert(const Pattern& x);
Pattern Reshape(const Pattern& x);

// ---- Ops with a list of axes.

using Axes = Capture<std::vector<int64_t>>;

Pattern BroadcastInDim(const Pattern& x, const Axes& dimensions);
Pattern Reverse(const Pattern& x, const Axes& dimensions);
Pattern Transpose(const Pattern& x, const Axes& permutation);

// ---- Conditions.

Condition IsBool(const Pattern& x);
Condition IsInteger(const Pattern& x);
Condition IsUnsigned(const Pattern& x);
Condition IsFloat(const Pattern& x);
Condition IsComplex(const Pattern& x);
Condition HasResultType(const Pattern& x);
Condition operator!(const Condition& a);
Condition operator||(const Condition& a, const Condition& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_RULES_ALGEBRA_H_
