// Complex functions, with C's branch cuts: the sign of a zero picks the side.

#include <cmath>
#include <numbers>

#include "graft/rewrite/lowerings/complex_parts.h"
#include "graft/rewrite/lowerings/elements/formulas.h"

namespace graft::formulas {
namespace {

constexpr double kLn2 = std::numbers::ln2;

Parts Split(Value z) { return {Real(z), Imag(z)}; }
Value Join(Parts z) { return Complex(z.real, z.imag); }

Parts OverI(Parts z) { return {z.imag, -z.real}; }
Parts Times(Parts z, Value factor) {
  return {z.real * factor, z.imag * factor};
}
Parts Choose(Value condition, Parts a, Parts b) {
  return {Select(condition, a.real, b.real), Select(condition, a.imag, b.imag)};
}

Value Modulus(Parts z) { return Abs(Join(z)); }
Value Argument(Parts z) { return Atan2(z.imag, z.real); }
Value LargerPart(Parts z) { return Maximum(Abs(z.real), Abs(z.imag)); }
Value IsInfinite(Parts z) { return IsInf(z.real) | IsInf(z.imag); }
// Keeps a zero from meeting an infinity.
Value ZeroOr(Value x, Value otherwise) {
  return Select(Eq(x, 0), x, otherwise);
}

// z, scaled so that its modulus neither overflows nor is subnormal.
class Balanced {
 public:
  explicit Balanced(Parts z)
      : larger_(LargerPart(z)),
        parts_(Times(z, Root(-1))),
        modulus_(Modulus(parts_)) {}

  Parts parts() const { return parts_; }
  Value modulus() const { return modulus_; }
  // That root of the factor which gives z back.
  Value Root(int degree) const {
    const Value down = Like(larger_, std::exp2(-60.0 / degree));
    return Select(Gt(larger_, 0x1p100), std::exp2(6.0 / degree),
                  Select(Lt(larger_, 0x1p-100), down, 1));
  }

 private:
  Value larger_;
  Parts parts_;
  Value modulus_;
};

// ---- Roots.

Parts SquareRoot(Parts z) {
  const Balanced balanced(z);
  const Value sum = Abs(balanced.parts().real) + balanced.modulus();
  const Value y = Abs(z.imag);
  // An infinite imaginary part decides both, even beside a NaN.
  const Value large = Select(IsInf(y), y, Sqrt(0.5 * sum) * balanced.Root(2));
  const Value small = Select(Eq(large, 0) | IsInf(y), large, y / (2 * large));
  const Parts root = Choose(Lt(z.real, 0), {small, large}, {large, small});
  return {root.real, CopySign(root.imag, z.imag)};
}

Parts InverseSquareRoot(Parts z) {
  const Balanced balanced(z);
  const Parts root = SquareRoot(z);
  const auto divided = [&](Value part) {
    return Select(IsInfinite(z), 0,
                  part * balanced.Root(-1) / balanced.modulus());
  };
  return {Select(Eq(balanced.modulus(), 0), kInfinity, divided(root.real)),
          divided(-root.imag)};
}

Parts CubeRoot(Parts z) {
  const Balanced balanced(z);
  const Value size = Cbrt(balanced.modulus()) * balanced.Root(3);
  const Value angle = Argument(z) / 3;
  return {size * Cos(angle), ZeroOr(angle, size * Sin(angle))};
}

Parts Direction(Parts z) {
  const Balanced balanced(z);
  const Value size = balanced.modulus();
  return Choose(Eq(size, 0), z,
                {balanced.parts().real / size, balanced.parts().imag / size});
}

// ---- The exponential family.

Parts Exponential(Parts z) {
  const ScaledExp exp(z.real);
  // The direction of zero, or of infinity, may be anything.
  const Value vanishes = IsNegInf(z.real) & Not(IsFinite(z.imag));
  const Value angle = Select(vanishes, 0, z.imag);
  return {Cos(angle) * exp.scale * exp.value,
          ZeroOr(angle, Sin(angle) * exp.scale * exp.value)};
}

// exp(z) + one, for a `one` of 1 or -1, without cancellation near its zeros.
Parts ExponentialPlus(Parts z, int one) {
  const Parts exp = Exponential(z);
  const Value half = one > 0 ? Cos(0.5 * z.imag) : Sin(0.5 * z.imag);
  const Value near = Expm1(z.real) * Cos(z.imag) + 2 * one * half * half;
  return {Select(Lt(Abs(z.real), 0.5), near, exp.real + one), exp.imag};
}

Parts Sigmoid(Parts z) {
  const Value is_negative = Lt(z.real, 0);
  const Parts falling = Choose(is_negative, z, {-z.real, -z.imag});
  const Parts quotient =
      Split(Select(is_negative, Join(Exponential(falling)), 1) /
            Join(ExponentialPlus(falling, 1)));
  return {quotient.real, ZeroOr(z.imag, quotient.imag)};
}

Parts HyperbolicSine(Parts z) {
  const ScaledHyperbolic h(z.real);
  return {Cos(z.imag) * h.scale * h.sinh,
          ZeroOr(z.imag, Sin(z.imag) * h.scale * h.cosh)};
}

Parts HyperbolicCosine(Parts z) {
  const ScaledHyperbolic h(z.real);
  const Value sinh = Select(Eq(z.imag, 0), Sign(z.real), h.sinh);
  return {Cos(z.imag) * h.scale * h.cosh, Sin(z.imag) * h.scale * sinh};
}

Parts HyperbolicTangent(Parts z) {
  const ScaledHyperbolic h(z.real);
  const Value angle = Select(IsInf(z.real) & Not(IsFinite(z.imag)), 0, z.imag);
  const Value cos = Cos(angle);
  const Value product = Sin(angle) * cos;
  const Value divisor = h.sinh * h.sinh + cos * cos;
  const Parts near = {h.sinh * h.cosh / divisor,
                      ZeroOr(angle, product / divisor)};
  // So far from the imaginary axis, the real part rounds to 1.
  const Value a = Abs(z.real);
  return Choose(Gt(a, 20), {Sign(z.real), 4 * product * Exp(-2 * a)}, near);
}

// ---- Logarithms.

// log|z|. Near the unit circle it comes from `excess`, which is |z|^2 - 1.
Value LogModulus(Parts z, Value excess) {
  const Value large = LargerPart(z);
  const Value small = Minimum(Abs(z.real), Abs(z.imag));
  const Value ratio = ZeroOr(small, small / large);
  const Value is_near = Gt(large, 0.5) & Lt(large, 2);
  const Value rest = 0.5 * Log1p(Select(is_near, excess, ratio * ratio));
  return Select(IsInfinite(z), kInfinity,
                Select(is_near, rest, Log(large) + rest));
}

Parts Logarithm(Parts z) {
  return {LogModulus(z, NormPlus(z.real, z.imag, Like(z.real, -1))),
          Argument(z)};
}

Parts LogarithmOfOnePlus(Parts z) {
  const Parts sum = {z.real + 1, z.imag};
  return {LogModulus(sum, NormPlus(z.real, z.imag, 2 * z.real)), Argument(sum)};
}

Value RaisedTo(Value base, Value exponent) {
  const Value vanishes = Eq(base, 0) & Gt(Real(exponent), 0);
  return Select(Eq(exponent, 0), 1,
                Select(vanishes, 0, Exp(exponent * Log(base))));
}

// -i log((b + ia) / sqrt(a^2 + b^2)), in which a common factor cancels.
Parts ArcTangent2(Parts a, Parts b) {
  const Value size = Maximum(LargerPart(a), LargerPart(b));
  const auto scaled = [&](Parts z) {
    return Join({z.real / size, z.imag / size});
  };
  const Value y = scaled(a);
  const Value x = scaled(b);
  const Value direction = (x + scaled(TimesI(a))) / Sqrt(x * x + y * y);
  const Parts rough = OverI(Split(Log(direction)));
  // That loses a small angle's digits.
  const Value is_small = Lt(LargerPart(rough), 0.5);
  const Parts angle = Choose(is_small, Split(Atan(y / x)), rough);
  return Choose(Eq(a.imag, 0) & Eq(b.imag, 0),
                {Atan2(a.real, b.real), Like(size, 0)}, angle);
}

// ---- Inverse functions, after Kahan, "Branch cuts for complex elementary
// functions".

// The real part of asin(z) is the angle of (leg, z.real).
struct ArcParts {
  Value leg;
  Value imag;  // Of asin(z).
};

ArcParts Arc(Parts z) {
  const Parts below = SquareRoot({1 - z.real, -z.imag});
  const Parts above = SquareRoot({1 + z.real, z.imag});
  const Value leg = below.real * above.real - below.imag * above.imag;
  const Value imag = Asinh(below.real * above.imag - below.imag * above.real);
  const Value is_huge = Gt(LargerPart(z), Huge(leg)) | IsInfinite(z);
  return {Select(is_huge, Abs(z.imag), leg),
          CopySign(Select(is_huge, LogModulus(z, Like(leg, 0)) + kLn2, imag),
                   z.imag)};
}

Parts ArcSine(Parts z) {
  const ArcParts arc = Arc(z);
  return {Atan2(z.real, arc.leg), arc.imag};
}

Parts ArcCosine(Parts z) {
  const ArcParts arc = Arc(z);
  return {Atan2(arc.leg, z.real), -arc.imag};
}

Parts AreaCosine(Parts z) {
  const Parts arc = ArcCosine(z);
  return {Abs(arc.imag), CopySign(arc.real, z.imag)};
}

Parts AreaTangent(Parts z) {
  const Value x = Abs(z.real);
  const Value y = Abs(z.imag);
  const Value gap = 1 - x;
  // Next to the pole at 1, y * y may underflow.
  const Value at_pole = Eq(x, 1) & Lt(y, 1 / Huge(y));
  const Parts near = {Select(at_pole, 0.5 * (kLn2 - Log(y)),
                             0.25 * Log1p(4 * x / (gap * gap + y * y))),
                      0.5 * Atan2(2 * y, gap * (1 + x) - y * y)};
  const Value half_size = Modulus({0.5 * x, 0.5 * y});
  const Parts far = {
      Select(IsInfinite(z), 0, 0.25 * (x / half_size) / half_size),
      Select(Eq(y, y), std::numbers::pi / 2, y)};
  const Parts size = Choose(Gt(half_size, Huge(y)), far, near);
  return {CopySign(size.real, z.real), CopySign(size.imag, z.imag)};
}

// No parts if the op is not one of these.
Parts UnaryFunction(Opcode opcode, Parts z) {
  switch (opcode) {
    case Opcode::kAcos:
      return ArcCosine(z);
    case Opcode::kAcosh:
      return AreaCosine(z);
    case Opcode::kAsin:
      return ArcSine(z);
    case Opcode::kAsinh:
      return OverI(ArcSine(TimesI(z)));
    case Opcode::kAtan:
      return OverI(AreaTangent(TimesI(z)));
    case Opcode::kAtanh:
      return AreaTangent(z);
    case Opcode::kCbrt:
      return CubeRoot(z);
    case Opcode::kConj:
      return {z.real, -z.imag};
    case Opcode::kCos:
      return HyperbolicCosine(TimesI(z));
    case Opcode::kCosh:
      return HyperbolicCosine(z);
    case Opcode::kExp:
      return Exponential(z);
    case Opcode::kExpm1:
      return ExponentialPlus(z, -1);
    case Opcode::kLog:
      return Logarithm(z);
    case Opcode::kLog1p:
      return LogarithmOfOnePlus(z);
    case Opcode::kLogistic:
      return Sigmoid(z);
    case Opcode::kRsqrt:
      return InverseSquareRoot(z);
    case Opcode::kSign:
      return Direction(z);
    case Opcode::kSin:
      return OverI(HyperbolicSine(TimesI(z)));
    case Opcode::kSinh:
      return HyperbolicSine(z);
    case Opcode::kSqrt:
      return SquareRoot(z);
    case Opcode::kTan:
      return OverI(HyperbolicTangent(TimesI(z)));
    case Opcode::kTanh:
      return HyperbolicTangent(z);
    default:
      return {};
  }
}

}  // namespace

Value ComplexFunction(Opcode opcode, Value a, Value b) {
  // These two magnify the errors of their steps, so c64 takes them in c128.
  const auto wide = [](Value z) { return Convert(z, ElementType::kC128); };
  if (opcode == Opcode::kPower)
    return Convert(RaisedTo(wide(a), wide(b)), a.element());
  if (opcode == Opcode::kAtan2) {
    return Convert(Join(ArcTangent2(Split(wide(a)), Split(wide(b)))),
                   a.element());
  }
  return Join(UnaryFunction(opcode, Split(a)));
}

}  // namespace graft::formulas
