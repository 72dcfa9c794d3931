// The elementwise rows of the op table:
//
//   GRAFT_ELEMENTWISE(Name, mnemonic, arity, operand types, traits, meaning)
//
// Operands have one shape, or are scalars, which are broadcast. The meaning is
// the interpreter's, in terms of the elements a, b and c and their `type`.
// Unless kComposite, generated code calls the prelude's function of that Name.

// clang-format off
GRAFT_ELEMENTWISE(Abs, "abs", 1, kNumbers, kYieldsReal, meaning::Abs(a))
GRAFT_ELEMENTWISE(Add, "add", 2, kAnyType, kCommutative, meaning::Add(a, b))
GRAFT_ELEMENTWISE(And, "and", 2, kIntegers | kBools, kCommutative, a & b)
GRAFT_ELEMENTWISE(Atan2, "atan2", 2, kFloats, kCostly, std::atan2(a, b))
GRAFT_ELEMENTWISE(Cbrt, "cbrt", 1, kFloats, kCostly, std::cbrt(a))
GRAFT_ELEMENTWISE(Ceil, "ceil", 1, kFloats, 0, std::ceil(a))
GRAFT_ELEMENTWISE(Clamp, "clamp", 3, kReals | kBools, kComposite, meaning::Minimum(meaning::Maximum(b, a), c))
GRAFT_ELEMENTWISE(Complex, "complex", 2, kFloats, kYieldsComplex, std::complex(a, b))
GRAFT_ELEMENTWISE(Cos, "cosine", 1, kFloats, kCostly, std::cos(a))
GRAFT_ELEMENTWISE(CountLeadingZeros, "count_leading_zeros", 1, kIntegers, 0, meaning::CountLeadingZeros(a))
GRAFT_ELEMENTWISE(Divide, "divide", 2, kNumbers, kCostly, meaning::Divide(a, b))
GRAFT_ELEMENTWISE(Erf, "erf", 1, kFloats, kCostly, std::erf(a))
GRAFT_ELEMENTWISE(Exp, "exponential", 1, kFloats, kCostly, std::exp(a))
GRAFT_ELEMENTWISE(Expm1, "exponential_minus_one", 1, kFloats, kCostly, std::expm1(a))
GRAFT_ELEMENTWISE(Floor, "floor", 1, kFloats, 0, std::floor(a))
GRAFT_ELEMENTWISE(Imag, "imag", 1, kFloats | kComplexes, kYieldsReal, std::imag(a))
GRAFT_ELEMENTWISE(IsFinite, "is_finite", 1, kFloats, kComposite | kYieldsBool, std::isfinite(a))
GRAFT_ELEMENTWISE(Log, "log", 1, kFloats, kCostly, std::log(a))
GRAFT_ELEMENTWISE(Log1p, "log_plus_one", 1, kFloats, kCostly, std::log1p(a))
GRAFT_ELEMENTWISE(Logistic, "logistic", 1, kFloats, kCostly, meaning::Logistic(a))
GRAFT_ELEMENTWISE(Maximum, "maximum", 2, kReals | kBools, kCommutative, meaning::Maximum(a, b))
GRAFT_ELEMENTWISE(Minimum, "minimum", 2, kReals | kBools, kCommutative, meaning::Minimum(a, b))
GRAFT_ELEMENTWISE(Multiply, "multiply", 2, kAnyType, kCommutative, meaning::Multiply(a, b))
// a * b + c, rounded once if the target has FMA. Not in StableHLO.
GRAFT_ELEMENTWISE(MultiplyAdd, "multiply_add", 3, kFloats, 0, meaning::MultiplyAdd(a, b, c, type))
// The upper half of the double-width product. Not in StableHLO.
GRAFT_ELEMENTWISE(MultiplyHigh, "multiply_high", 2, kUnsigned, kCommutative, meaning::MultiplyHigh(a, b))
GRAFT_ELEMENTWISE(Negate, "negate", 1, kNumbers, 0, meaning::Negate(a))
GRAFT_ELEMENTWISE(Not, "not", 1, kIntegers | kBools, 0, meaning::Not(a))
GRAFT_ELEMENTWISE(Or, "or", 2, kIntegers | kBools, kCommutative, a | b)
GRAFT_ELEMENTWISE(Popcnt, "popcnt", 1, kIntegers, 0, meaning::Popcnt(a))
GRAFT_ELEMENTWISE(Power, "power", 2, kReals, kCostly, meaning::Power(a, b))
GRAFT_ELEMENTWISE(Real, "real", 1, kFloats | kComplexes, kYieldsReal, std::real(a))
GRAFT_ELEMENTWISE(Remainder, "remainder", 2, kReals, kCostly, meaning::Remainder(a, b))
GRAFT_ELEMENTWISE(RoundNearestAfz, "round_nearest_afz", 1, kFloats, 0, std::round(a))
GRAFT_ELEMENTWISE(RoundNearestEven, "round_nearest_even", 1, kFloats, 0, std::nearbyint(a))
GRAFT_ELEMENTWISE(Rsqrt, "rsqrt", 1, kFloats, kCostly, 1 / std::sqrt(a))
GRAFT_ELEMENTWISE(ShiftLeft, "shift_left", 2, kIntegers, 0, meaning::ShiftLeft(a, b))
GRAFT_ELEMENTWISE(ShiftRightArithmetic, "shift_right_arithmetic", 2, kIntegers, 0, meaning::ShiftRightArithmetic(a, b))
GRAFT_ELEMENTWISE(ShiftRightLogical, "shift_right_logical", 2, kIntegers, 0, meaning::ShiftRightLogical(a, b))
GRAFT_ELEMENTWISE(Sign, "sign", 1, kReals, kComposite, meaning::Sign(a))
GRAFT_ELEMENTWISE(Sin, "sine", 1, kFloats, kCostly, std::sin(a))
GRAFT_ELEMENTWISE(Sqrt, "sqrt", 1, kFloats, kCostly, std::sqrt(a))
GRAFT_ELEMENTWISE(Square, "square", 1, kNumbers, kComposite, meaning::Multiply(a, a))
GRAFT_ELEMENTWISE(Subtract, "subtract", 2, kNumbers, 0, meaning::Subtract(a, b))
GRAFT_ELEMENTWISE(Tan, "tan", 1, kFloats, kCostly, std::tan(a))
GRAFT_ELEMENTWISE(Tanh, "tanh", 1, kFloats, kCostly, std::tanh(a))
GRAFT_ELEMENTWISE(Xor, "xor", 2, kIntegers | kBools, kCommutative, a ^ b)
// clang-format on
