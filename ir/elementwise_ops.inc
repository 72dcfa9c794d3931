// The elementwise rows of the op table:
//
//   GRAFT_ELEMENTWISE(Name, mnemonic, arity, operand types, traits, meaning)
//
// Operands have one shape, or are scalars, which are broadcast. The meaning is
// the interpreter's, in terms of the elements a, b and c and their `type`.
// Unless kComposite, generated code calls the prelude's function of that Name.
// It never sees complex numbers, which passes take apart.

// clang-format off
GRAFT_ELEMENTWISE(Abs, "abs", 1, kNumbers, kYieldsReal, meaning::Abs(a))
GRAFT_ELEMENTWISE(Add, "add", 2, kAnyType, kCommutative, meaning::Add(a, b))
GRAFT_ELEMENTWISE(And, "and", 2, kIntegers | kBools, kCommutative, a & b)
GRAFT_ELEMENTWISE(Atan2, "atan2", 2, kInexact, kCostly, meaning::Atan2(a, b))
GRAFT_ELEMENTWISE(Cbrt, "cbrt", 1, kInexact, kCostly, meaning::Cbrt(a))
GRAFT_ELEMENTWISE(Ceil, "ceil", 1, kFloats, 0, std::ceil(a))
GRAFT_ELEMENTWISE(Clamp, "clamp", 3, kAnyType, kComposite, meaning::Minimum(meaning::Maximum(b, a), c))
GRAFT_ELEMENTWISE(Complex, "complex", 2, kFloats, kYieldsComplex, std::complex(a, b))
GRAFT_ELEMENTWISE(Cos, "cosine", 1, kInexact, kCostly, std::cos(Wide(a)))
GRAFT_ELEMENTWISE(CountLeadingZeros, "count_leading_zeros", 1, kIntegers, 0, meaning::CountLeadingZeros(a))
GRAFT_ELEMENTWISE(Divide, "divide", 2, kNumbers, kCostly, meaning::Divide(a, b))
GRAFT_ELEMENTWISE(Erf, "erf", 1, kFloats, kCostly, std::erf(a))
GRAFT_ELEMENTWISE(Exp, "exponential", 1, kInexact, kCostly, std::exp(Wide(a)))
GRAFT_ELEMENTWISE(Expm1, "exponential_minus_one", 1, kInexact, kCostly, meaning::Expm1(a))
GRAFT_ELEMENTWISE(Floor, "floor", 1, kFloats, 0, std::floor(a))
GRAFT_ELEMENTWISE(Imag, "imag", 1, kInexact, kYieldsReal, std::imag(a))
GRAFT_ELEMENTWISE(IsFinite, "is_finite", 1, kFloats, kComposite | kYieldsBool, std::isfinite(a))
GRAFT_ELEMENTWISE(Log, "log", 1, kInexact, kCostly, std::log(Wide(a)))
GRAFT_ELEMENTWISE(Log1p, "log_plus_one", 1, kInexact, kCostly, meaning::Log1p(a))
GRAFT_ELEMENTWISE(Logistic, "logistic", 1, kInexact, kCostly, meaning::Logistic(a))
GRAFT_ELEMENTWISE(Maximum, "maximum", 2, kAnyType, kCommutative, meaning::Maximum(a, b))
GRAFT_ELEMENTWISE(Minimum, "minimum", 2, kAnyType, kCommutative, meaning::Minimum(a, b))
GRAFT_ELEMENTWISE(Multiply, "multiply", 2, kAnyType, kCommutative, meaning::Multiply(a, b))
// a * b + c, rounded once if the target has FMA. Not in StableHLO.
GRAFT_ELEMENTWISE(MultiplyAdd, "multiply_add", 3, kFloats, 0, meaning::MultiplyAdd(a, b, c, type))
// The upper half of the double-width product. Not in StableHLO.
GRAFT_ELEMENTWISE(MultiplyHigh, "multiply_high", 2, kUnsigned, kCommutative, meaning::MultiplyHigh(a, b))
GRAFT_ELEMENTWISE(Negate, "negate", 1, kNumbers, 0, meaning::Negate(a))
GRAFT_ELEMENTWISE(Not, "not", 1, kIntegers | kBools, 0, meaning::Not(a))
GRAFT_ELEMENTWISE(Or, "or", 2, kIntegers | kBools, kCommutative, a | b)
GRAFT_ELEMENTWISE(Popcnt, "popcnt", 1, kIntegers, 0, meaning::Popcnt(a))
GRAFT_ELEMENTWISE(Power, "power", 2, kNumbers, kCostly, meaning::Power(a, b))
GRAFT_ELEMENTWISE(Real, "real", 1, kInexact, kYieldsReal, std::real(a))
GRAFT_ELEMENTWISE(Remainder, "remainder", 2, kReals, kCostly, meaning::Remainder(a, b))
GRAFT_ELEMENTWISE(RoundNearestAfz, "round_nearest_afz", 1, kFloats, 0, std::round(a))
GRAFT_ELEMENTWISE(RoundNearestEven, "round_nearest_even", 1, kFloats, 0, std::nearbyint(a))
GRAFT_ELEMENTWISE(Rsqrt, "rsqrt", 1, kInexact, kCostly, meaning::Rsqrt(a))
GRAFT_ELEMENTWISE(ShiftLeft, "shift_left", 2, kIntegers, 0, meaning::ShiftLeft(a, b))
GRAFT_ELEMENTWISE(ShiftRightArithmetic, "shift_right_arithmetic", 2, kIntegers, 0, meaning::ShiftRightArithmetic(a, b))
GRAFT_ELEMENTWISE(ShiftRightLogical, "shift_right_logical", 2, kIntegers, 0, meaning::ShiftRightLogical(a, b))
GRAFT_ELEMENTWISE(Sign, "sign", 1, kNumbers, kComposite, meaning::Sign(a))
GRAFT_ELEMENTWISE(Sin, "sine", 1, kInexact, kCostly, std::sin(Wide(a)))
GRAFT_ELEMENTWISE(Sqrt, "sqrt", 1, kInexact, kCostly, meaning::Sqrt(a))
GRAFT_ELEMENTWISE(Square, "square", 1, kNumbers, kComposite, meaning::Multiply(a, a))
GRAFT_ELEMENTWISE(Subtract, "subtract", 2, kNumbers, 0, meaning::Subtract(a, b))
GRAFT_ELEMENTWISE(Tan, "tan", 1, kInexact, kCostly, std::tan(Wide(a)))
GRAFT_ELEMENTWISE(Tanh, "tanh", 1, kInexact, kCostly, std::tanh(Wide(a)))
GRAFT_ELEMENTWISE(Xor, "xor", 2, kIntegers | kBools, kCommutative, a ^ b)

// ---- More of CHLO.

GRAFT_ELEMENTWISE(Acos, "acos", 1, kInexact, kComposite | kCostly, std::acos(Wide(a)))
GRAFT_ELEMENTWISE(Acosh, "acosh", 1, kInexact, kComposite | kCostly, std::acosh(Wide(a)))
GRAFT_ELEMENTWISE(Asin, "asin", 1, kInexact, kComposite | kCostly, std::asin(Wide(a)))
GRAFT_ELEMENTWISE(Asinh, "asinh", 1, kInexact, kComposite | kCostly, std::asinh(Wide(a)))
GRAFT_ELEMENTWISE(Atan, "atan", 1, kInexact, kComposite | kCostly, std::atan(Wide(a)))
GRAFT_ELEMENTWISE(Atanh, "atanh", 1, kInexact, kComposite | kCostly, std::atanh(Wide(a)))
GRAFT_ELEMENTWISE(BesselI1e, "bessel_i1e", 1, kFloats, kComposite | kCostly, meaning::BesselI1e(a))
GRAFT_ELEMENTWISE(Conj, "conj", 1, kInexact, kComposite, meaning::Conj(a))
GRAFT_ELEMENTWISE(Cosh, "cosh", 1, kInexact, kComposite | kCostly, std::cosh(Wide(a)))
GRAFT_ELEMENTWISE(Digamma, "digamma", 1, kFloats, kComposite | kCostly, meaning::Digamma(a))
GRAFT_ELEMENTWISE(ErfInv, "erf_inv", 1, kFloats, kComposite | kCostly, meaning::ErfInv(a))
GRAFT_ELEMENTWISE(Erfc, "erfc", 1, kFloats, kComposite | kCostly, std::erfc(Wide(a)))
GRAFT_ELEMENTWISE(IsInf, "is_inf", 1, kFloats, kComposite | kYieldsBool, std::isinf(a))
GRAFT_ELEMENTWISE(IsNegInf, "is_neg_inf", 1, kFloats, kComposite | kYieldsBool, std::isinf(a) && a < 0)
GRAFT_ELEMENTWISE(IsPosInf, "is_pos_inf", 1, kFloats, kComposite | kYieldsBool, std::isinf(a) && a > 0)
GRAFT_ELEMENTWISE(Lgamma, "lgamma", 1, kFloats, kComposite | kCostly, meaning::Lgamma(a))
// multiply_high, for signed integers too.
GRAFT_ELEMENTWISE(Mulhi, "mulhi", 2, kIntegers, kComposite, meaning::MultiplyHigh(a, b))
GRAFT_ELEMENTWISE(NextAfter, "next_after", 2, kFloats, kComposite, meaning::NextAfter(a, b, type))
// Derivative number a of digamma, at b.
GRAFT_ELEMENTWISE(Polygamma, "polygamma", 2, kFloats, kComposite | kCostly, meaning::Polygamma(a, b))
GRAFT_ELEMENTWISE(Sinh, "sinh", 1, kInexact, kComposite | kCostly, std::sinh(Wide(a)))
// Hurwitz's: the sum of (b + k)^-a for k = 0, 1, ...
GRAFT_ELEMENTWISE(Zeta, "zeta", 2, kFloats, kComposite | kCostly, meaning::Zeta(a, b))
// clang-format on
