// The functions that expand to formulas, against known values and against the
// interpreter.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using enum Opcode;

constexpr int64_t kSamples = 1024;

// One op on operands of its own. Scalars become constants.
struct Call {
  Opcode opcode;
  std::vector<Tensor> operands;
};

struct Results {
  std::vector<Tensor> actual;
  std::vector<Tensor> interpreted;
};

// Compiles all the calls as one program.
absl::StatusOr<Results> RunCalls(const std::vector<Call>& calls,
                                 const CompileOptions& options) {
  Builder b;
  std::vector<Tensor> inputs;
  for (const Call& call : calls) {
    OpSpec spec = {call.opcode};
    for (const Tensor& operand : call.operands) {
      if (operand.rank() == 0) {
        spec.operands.push_back(b.Constant(operand));
        continue;
      }
      spec.operands.push_back(
          b.Input(absl::StrCat("x", inputs.size()), operand.type()));
      inputs.push_back(operand);
    }
    b.Output(absl::StrCat("y", inputs.size()), b.Make(std::move(spec)));
  }
  GRAFT_ASSIGN_OR_RETURN(Module module, std::move(b).Finish());
  Results results;
  GRAFT_ASSIGN_OR_RETURN(results.interpreted, Interpret(module, inputs));
  GRAFT_ASSIGN_OR_RETURN(const Executable program,
                         Compile(std::move(module), options));
  GRAFT_ASSIGN_OR_RETURN(results.actual, program.Run(ViewsOf(inputs)));
  return results;
}

struct Range {
  double low;
  double high;
};

// Some have a uniform exponent, some lie near a root or a pole at 1 or 2, and
// the rest are uniform.
Tensor Sample(ElementType type, Range range, std::mt19937_64& random) {
  const FloatFormat format = FormatOf(RealPartOf(type));
  const int max_exponent = 1 << (format.exponent_bits - 1);
  const auto digits = static_cast<double>(format.mantissa_bits);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
  };
  const auto draw = [&] {
    const double wide =
        std::exp2(uniform(-max_exponent - digits, max_exponent));
    const double near = std::round(uniform(1, 2)) +
                        uniform(-1, 1) * std::exp2(uniform(-digits, 0));
    const double special =
        (random() % 3 == 0 ? near : wide) * (random() % 2 == 0 ? 1 : -1);
    if (random() % 3 != 0 && range.low < special && special < range.high)
      return special;
    const double limit = std::exp2(uniform(0, 10));
    return uniform(std::max(range.low, -limit), std::min(range.high, limit));
  };
  Tensor x = *Tensor::Allocate(type, {kSamples});
  for (int64_t i = 0; i < kSamples; ++i) {
    const double real = draw();
    x.SetReal(i, real, draw());
  }
  return x;
}

// In units of the last place of the expected value's larger part, or of `floor`
// if that is larger. What is not finite must match, and so must a zero's sign.
testing::AssertionResult WithinUlp(const Call& call, const Tensor& actual,
                                   const Tensor& expected, double bound,
                                   double floor = 0) {
  const FloatFormat format = FormatOf(RealPartOf(expected.element()));
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double size = std::max(
        {std::abs(expected.GetReal(i)), std::abs(expected.GetImag(i)), floor});
    const int exponent =
        std::max(std::ilogb(size), 2 - (1 << (format.exponent_bits - 1)));
    const auto close = [&](double a, double e) {
      if (std::isnan(e)) return std::isnan(a);
      // A complex quotient gives its zeros no particular sign.
      if (a == e)
        return call.opcode == kLogistic || std::signbit(a) == std::signbit(e);
      if (std::isinf(size)) return std::abs(a - e) < 1e-5 * std::abs(e);
      return std::abs(a - e) <=
             std::ldexp(bound,
                        exponent - static_cast<int>(format.mantissa_bits));
    };
    if (close(actual.GetReal(i), expected.GetReal(i)) &&
        close(actual.GetImag(i), expected.GetImag(i)))
      continue;
    const auto show = [i](const Tensor& x) {
      return testing::Message()
             << " (" << x.GetReal(i) << ", " << x.GetImag(i) << ")";
    };
    return testing::AssertionFailure()
           << NameOf(expected.element()) << " " << InfoOf(call.opcode).name
           << " of" << show(call.operands.back()) << " is" << show(actual)
           << ", not" << show(expected);
  }
  return testing::AssertionSuccess();
}

class FunctionsTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(FunctionsTest);

TEST_P(FunctionsTest, KnownValues) {
  const struct {
    Opcode opcode;
    std::vector<std::vector<double>> operands;
    std::vector<double> expected;  // The finite ones are mpmath's.
  } cases[] = {
      // clang-format off
      {kBesselI1e, {{-0.5, 50, kInf}}, {-0.1564208031848717, 0.0559931238928954, 0}},
      {kDigamma, {{0.25, -2.75, 0, -3, kInf}}, {-4.2274535333762655, -1.959055264977997, kNan, kNan, kInf}},
      {kErfInv, {{0.25, -0.9375, -1, 2}}, {0.2253120550121781, -1.3171503349861307, -kInf, kNan}},
      {kLgamma, {{0.5, -1.5, 0, -2, -kInf}}, {0.5723649429247001, 0.860047015376481, kInf, kInf, kInf}},
      {kPolygamma, {{1, 2, 0, 0.5, -1}, {1, -20.25, 0.25, 1, 1}},
       {1.6449340668482264, 124.02278552474384, -4.2274535333762655, kNan, kNan}},
      {kZeta, {{1.5, 4, 1, 0.5, 2, 3, 2.5}, {0.125, -30.5, 2, 2, -1, -1, -0.5}},
       {25.01730935051015, 32.46968582808885, kInf, kNan, kInf, kNan, kNan}},
      // The terms on the two sides of zero cancel, or overflow.
      {kZeta, {{9, 3, 20001, 20001, 20001, 20000}, {-34.5, -0.5, -0.5, -0.49, -0.51, -0.49}},
       {5.537370191074856e-14, 0.41439832211716, 0, -kInf, kInf, kInf}},
      // clang-format on
  };
  std::vector<Call> calls;
  for (const auto& c : cases) {
    calls.push_back({c.opcode});
    for (const auto& values : c.operands)
      calls.back().operands.push_back(MakeVector(kF64, values));
  }
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_TRUE(WithinUlp(calls[i], results.actual[i],
                          MakeVector(kF64, cases[i].expected), 4));
  }
}

// The factorial and the powers are each out of range.
TEST_P(FunctionsTest, PolygammaOfHighOrders) {
  const Call call = {kPolygamma,
                     {MakeVector(kF64, {171, 352, 2000, 200, 201}),
                      MakeVector(kF64, {1000, 135, 740, -70.5, -0.3})}};
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls({call}, options()));
  // From mpmath. An operand's last bit alone moves these by up to 2,000 ULP.
  EXPECT_TRUE(WithinUlp(
      call, results.actual[0],
      MakeVector(kF64, {7.895703658426907e-207, -1.6195509352663878e-07,
                        -1.6524637559132402e-06, -161.78103163576998, kInf}),
      20000));
}

TEST_P(FunctionsTest, ComplexDivisionAtTheEndsOfTheRange) {
  std::vector<Call> calls;
  for (const ElementType type : {kC64, kC128}) {
    const double huge = type == kC64 ? 0x1p126 : 0x1p1022;
    const double tiny = type == kC64 ? 0x1p-149 : 0x1p-1074;
    Tensor a = *Tensor::Allocate(type, {4});
    Tensor b = *Tensor::Allocate(type, {4});
    a.SetReal(0, 3 * huge, 0);
    b.SetReal(0, 3 * huge, 3 * huge);
    a.SetReal(1, 3 * huge, 3 * huge);
    b.SetReal(1, huge, -huge);
    a.SetReal(2, 5 * tiny, 0);
    b.SetReal(2, 2 * tiny, tiny);
    a.SetReal(3, 5 * tiny, 5 * tiny);
    b.SetReal(3, tiny, 2 * tiny);
    calls.push_back({kDivide, {a, b}});
  }
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
  constexpr double kQuotients[][2] = {{0.5, -0.5}, {0, 3}, {2, -1}, {3, -1}};
  for (const Tensor& actual : results.actual) {
    for (int64_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual.GetReal(i), kQuotients[i][0]) << i;
      EXPECT_EQ(actual.GetImag(i), kQuotients[i][1]) << i;
    }
  }
}

class FormulasTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(FormulasTest, Backend::kCpu, Backend::kCuda);

struct RealCase {
  Opcode opcode;
  Range range;
  double bound;  // In ULP, as docs/numerics.md lists them.
  double floor = 0;
};

constexpr Range kAll = {-kInf, kInf};
constexpr RealCase kRealCases[] = {
    {kAcos, {-1, 1}, 3},
    {kAcosh, {1, kInf}, 3},
    {kAsin, {-1, 1}, 1},
    {kAsinh, kAll, 3},
    {kAtan, kAll, 1},
    {kAtanh, {-1, 1}, 3},
    {kBesselI1e, kAll, 4},
    {kCosh, {-720, 720}, 3},
    {kDigamma, {0, kInf}, 4},
    {kDigamma, {-kInf, 0}, 20, 1},
    {kErfInv, {-0.96, 0.96}, 4},
    {kErfc, {-30, 30}, 5},
    {kLgamma, {0, kInf}, 4},
    {kLgamma, {-kInf, 0}, 16, 1},
    {kSinh, {-720, 720}, 3},
};

TEST_P(FormulasTest, RealFunctionsKeepTheirBounds) {
  std::mt19937_64 random(1);
  for (const ElementType type : {kF16, kBF16, kF32, kF64}) {
    std::vector<Call> calls;
    for (const RealCase& c : kRealCases) {
      Tensor x = Sample(type, c.range, random);
      int64_t i = 0;
      for (const double special : {0.0, 1.0, 2.0, 89.0, 710.0, kInf, kNan}) {
        x.SetReal(i++, special);
        x.SetReal(i++, -special);
      }
      calls.push_back({c.opcode, {x}});
    }
    ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
    for (size_t i = 0; i < calls.size(); ++i) {
      const RealCase& c = kRealCases[i];
      EXPECT_TRUE(WithinUlp(calls[i], results.actual[i], results.interpreted[i],
                            IsHalf(type) ? 1 : c.bound, c.floor));
    }
  }
}

TEST_P(FormulasTest, TheTailsOfErfInv) {
  std::vector<double> near_one;
  for (int i = 4; i < 4 * 53; ++i) {
    const double x = 1 - std::exp2(-0.25 * i);
    near_one.insert(near_one.end(), {x, -x});
  }
  std::vector<Call> calls;
  for (const ElementType type : {kF32, kF64}) {
    calls.push_back({kErfInv, {MakeVector(type, near_one)}});
  }
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
  EXPECT_TRUE(
      WithinUlp(calls[0], results.actual[0], results.interpreted[0], 70));
  EXPECT_TRUE(
      WithinUlp(calls[1], results.actual[1], results.interpreted[1], 4));
}

TEST_P(FormulasTest, ZetaAndPolygammaKeepTheirBounds) {
  std::mt19937_64 random(2);
  std::vector<Call> calls;
  for (const ElementType type : {kF32, kF64}) {
    Tensor orders = *Tensor::Allocate(type, {kSamples});
    for (int64_t i = 0; i < kSamples; ++i)
      orders.SetInteger(i, 1 + i % (type == kF32 ? 100 : 6));
    const Tensor q = Sample(type, {0, kInf}, random);
    calls.push_back({kZeta, {Sample(type, {1, 10}, random), q}});
    calls.push_back({kPolygamma, {orders, q}});
    // A small constant has a formula of its own.
    calls.push_back({kZeta, {Tensor::RealScalar(type, 4), q}});
    calls.push_back({kPolygamma, {Tensor::RealScalar(type, 6), q}});
  }
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_TRUE(
        WithinUlp(calls[i], results.actual[i], results.interpreted[i], 10));
  }
}

// Operands of any size, then both sides of the branch cuts, and the branch
// points.
TEST_P(FormulasTest, ComplexFunctionsKeepTheirBounds) {
  std::mt19937_64 random(3);
  for (const ElementType type : {kC64, kC128}) {
    Tensor z = Sample(type, kAll, random);
    int64_t next = 0;
    for (const double along : {-3.0, -1.0, -0.5, 0.5, 1.0, 3.0}) {
      for (const double side : {0.0, -0.0, 1e-30, -1e-30}) {
        z.SetReal(next++, along, side);
        z.SetReal(next++, side, along);
      }
    }
    std::vector<Call> calls;
    for (const Opcode opcode :
         {kAcos,  kAcosh, kAsin, kAsinh, kAtan, kAtanh, kCbrt,
          kCos,   kCosh,  kExp,  kExpm1, kLog,  kLog1p, kLogistic,
          kRsqrt, kSign,  kSin,  kSinh,  kSqrt, kTan,   kTanh}) {
      calls.push_back({opcode, {z}});
    }
    ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
    for (size_t i = 0; i < calls.size(); ++i) {
      EXPECT_TRUE(
          WithinUlp(calls[i], results.actual[i], results.interpreted[i], 4));
    }
  }
}

TEST_P(FormulasTest, ComplexPowerAndAtan2) {
  std::vector<Call> calls;
  for (const ElementType type : {kC64, kC128}) {
    Tensor a = RandomTensor(type, {256}, 1);
    Tensor b = RandomTensor(type, {256}, 2);
    a.SetReal(0, 0);
    b.SetReal(0, 2);
    a.SetReal(1, 0);
    b.SetReal(1, 0);
    a.SetReal(2, 1e-20, 1e-21);
    b.SetReal(2, 1, 0.5);
    calls.push_back({kPower, {a, b}});
    calls.push_back({kAtan2, {a, b}});
  }
  ASSERT_OK_AND_ASSIGN(const Results results, RunCalls(calls, options()));
  for (size_t i = 0; i < calls.size(); ++i) {
    // In c128 the error grows with the logarithm of a power.
    EXPECT_TRUE(WithinUlp(calls[i], results.actual[i], results.interpreted[i],
                          i < 2 ? 1 : 100));
  }
}

}  // namespace
}  // namespace graft
