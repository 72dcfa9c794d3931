// Mathematical functions in terms of primitive elementwise ops, on f32, f64,
// c64 and c128. No formula branches: each computes all its cases, and selects.
//
// C++ leaves open the order in which a formula's independent ops are made.
// The values don't depend on it.

#ifndef GRAFT_REWRITE_LOWERINGS_ELEMENTS_FORMULAS_H_
#define GRAFT_REWRITE_LOWERINGS_ELEMENTS_FORMULAS_H_

#include <limits>

#include "absl/types/span.h"
#include "graft/ir/tensor_ops.h"

namespace graft::formulas {

// Each is null if it has no formula for the op. `b` is unused by a unary one.
Value ComplexFunction(Opcode opcode, Value a, Value b);
Value ElementaryFunction(Opcode opcode, Value a);
Value SpecialFunction(Opcode opcode, Value a, Value b);

// ---- What the formulas share.

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The one that suits x's type.
template <typename T>
T ByType(Value x, T for_f32, T for_f64) {
  return x.element() == ElementType::kF32 ? for_f32 : for_f64;
}

// From here up, 1 is negligible beside a number, whose square is still finite.
inline double Huge(Value x) { return ByType(x, 0x1p28, 0x1p57); }

// A scalar of x's element type.
Value Like(Value x, double number);
Value CopySign(Value magnitude, Value sign);

struct Polynomial {
  Value operator()(Value x) const;

  double centre;
  // The coefficients of the powers of x - centre, the highest first.
  absl::Span<const double> f32;
  absl::Span<const double> f64;
};

// A number with twice the precision of its type.
struct Unrounded {
  Value rounded;
  Value error;
};
// Needs no FMA.
Unrounded ExactSquare(Value x);
// x^2 + y^2 + addend, whose terms may cancel.
Value NormPlus(Value x, Value y, Value addend);

// exp(x) is value * scale. The scale is 1 until exp(x) nears overflow, and
// finite, so a small factor can be multiplied by it first.
struct ScaledExp {
  explicit ScaledExp(Value x);

  Value scale;
  Value value;
};

// The same for sinh(x) and cosh(x).
struct ScaledHyperbolic {
  explicit ScaledHyperbolic(Value x);

  Value scale;
  Value sinh;
  Value cosh;
};

}  // namespace graft::formulas

#endif  // GRAFT_REWRITE_LOWERINGS_ELEMENTS_FORMULAS_H_
