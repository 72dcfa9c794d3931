// The functions in elementwise_ops.inc that C++ lacks, each from a definition
// or a series, in long double. Speed is no concern.

#ifndef GRAFT_IR_INTERPRETER_FUNCTIONS_H_
#define GRAFT_IR_INTERPRETER_FUNCTIONS_H_

#include <cmath>
#include <complex>

#include "graft/ir/element_type.h"

namespace graft::interpreter::meaning {

using WideComplex = std::complex<long double>;

inline long double Wide(double a) { return a; }
inline WideComplex Wide(WideComplex a) { return a; }

// ---- Elementary functions. A complex one gives its principal value.

inline double Atan2(double a, double b) { return std::atan2(a, b); }
inline double Cbrt(double a) { return static_cast<double>(std::cbrt(Wide(a))); }
inline double Expm1(double a) { return std::expm1(a); }
inline double Log1p(double a) { return std::log1p(a); }
inline double Rsqrt(double a) { return 1 / std::sqrt(a); }
inline double Sqrt(double a) { return std::sqrt(a); }

WideComplex Atan2(WideComplex a, WideComplex b);
WideComplex Cbrt(WideComplex a);
WideComplex Expm1(WideComplex a);
WideComplex Log1p(WideComplex a);
WideComplex Logistic(WideComplex a);
WideComplex Power(WideComplex a, WideComplex b);
WideComplex Rsqrt(WideComplex a);
WideComplex Sign(WideComplex a);
inline WideComplex Sqrt(WideComplex a) { return std::sqrt(a); }

// ---- Special functions.

long double BesselI1e(long double x);
long double Digamma(long double x);
long double ErfInv(long double x);
long double Lgamma(long double x);
long double Polygamma(long double n, long double x);
long double Zeta(long double s, long double q);

// ---- Functions that depend on the operands' type.

double NextAfter(double from, double to, ElementType type);
double ReducePrecision(double x, ElementType type, FloatFormat format);

}  // namespace graft::interpreter::meaning

#endif  // GRAFT_IR_INTERPRETER_FUNCTIONS_H_
