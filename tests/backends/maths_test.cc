// The accuracy of the elementary functions, against long double.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "tests/backends/prelude_kernels.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

using Exact = long double;

// In ULP, as docs/generated-code.md lists them for the CPU.
struct Bounds {
  double plain;
  double with_fma = plain;
  double with_avx512 = with_fma;
};

struct MathsFunction {
  Opcode opcode;
  Exact (*exact)(Exact a, Exact b);
  Bounds f32;
  Bounds f64;

  int arity() const { return InfoOf(opcode).operands.least; }
  template <typename T>
  const Bounds& bounds() const {
    return sizeof(T) == 4 ? f32 : f64;
  }
};

using enum Opcode;

// clang-format off
constexpr MathsFunction kFunctions[] = {
    {kAtan2, [](Exact a, Exact b) { return std::atan2(a, b); }, {1.5, 1}, {1.5, 1}},
    {kCbrt, [](Exact a, Exact) { return std::cbrt(a); }, {1}, {1}},
    {kCos, [](Exact a, Exact) { return std::cos(a); }, {1.6}, {1}},
    {kDivide, [](Exact a, Exact b) { return a / b; }, {0.5}, {0.5}},
    {kErf, [](Exact a, Exact) { return std::erf(a); }, {1.4}, {1.3}},
    {kExp, [](Exact a, Exact) { return std::exp(a); }, {1.3, 1}, {1.3}},
    {kExpm1, [](Exact a, Exact) { return std::expm1(a); }, {1.7}, {2}},
    {kLog, [](Exact a, Exact) { return std::log(a); }, {1}, {1}},
    {kLog1p, [](Exact a, Exact) { return std::log1p(a); }, {1.1}, {1.1}},
    {kLogistic, [](Exact a, Exact) { return 1 / (1 + std::exp(-a)); }, {2.5}, {2.5}},
    {kPower, [](Exact a, Exact b) { return std::pow(a, b); }, {1}, {1}},
    {kRemainder, [](Exact a, Exact b) { return std::fmod(a, b); }, {0}, {0}},
    {kRsqrt, [](Exact a, Exact) { return 1 / std::sqrt(a); }, {1.5, 1.5, 1.1}, {1.5}},
    {kSin, [](Exact a, Exact) { return std::sin(a); }, {1.6}, {1}},
    {kSqrt, [](Exact a, Exact) { return std::sqrt(a); }, {0.5}, {0.5}},
    {kTan, [](Exact a, Exact) { return std::tan(a); }, {1}, {1}},
    {kTanh, [](Exact a, Exact) { return std::tanh(a); }, {2.7, 2.7, 1.1}, {2.7}},
};
// clang-format on

// The two operands: every pair of special values, then seeded numbers.
template <typename T>
Tensors Samples(ElementType element, size_t count) {
  using Limits = std::numeric_limits<T>;
  const T overflow = std::log(Limits::max());
  std::vector<T> special = {Limits::quiet_NaN()};
  for (const T x :
       {T(0), Limits::denorm_min(), Limits::min(), Limits::epsilon(), T(0.5),
        std::nextafter(T(1), T(0)), T(1), T(2), T(3), T(200), T(0x1p17),
        overflow, std::nextafter(overflow, T(0)),
        -std::log(Limits::denorm_min()), Limits::max(), Limits::infinity()}) {
    special.insert(special.end(), {x, -x});
  }
  std::mt19937_64 random(7);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * std::ldexp(random() >> 11, -53);
  };
  const auto draw = [&]() -> double {
    switch (random() % 6) {
      case 0:
        return uniform(-2, 2);
      case 1:
        return uniform(-12, 12);
      case 2:
        return uniform(-1.2 * overflow, 1.2 * overflow);
      case 3:  // Where the sine or the cosine nearly vanishes.
        return std::round(uniform(-1e5, 1e5)) * (M_PI / 2);
      case 4:
        return 1 + std::ldexp(uniform(-1, 1), -(random() % Limits::digits));
      default:
        return std::ldexp(uniform(-1, 1),
                          uniform(Limits::min_exponent - Limits::digits,
                                  Limits::max_exponent + 1));
    }
  };
  std::vector<double> a, b;
  for (const T x : special) {
    a.insert(a.end(), special.size(), x);
    b.insert(b.end(), special.begin(), special.end());
  }
  while (a.size() < count) {
    a.push_back(draw());
    b.push_back(draw());
  }
  return {MakeVector(element, a), MakeVector(element, b)};
}

// Infinite if a NaN, an infinity or the sign of a zero is wrong.
template <typename T>
double ErrorInUlp(T actual, Exact exact) {
  using Limits = std::numeric_limits<T>;
  const T nearest = exact;
  if (std::isnan(exact)) return std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (exact == 0 || !std::isfinite(nearest) || !std::isfinite(actual)) {
    return actual == nearest ? 0 : INFINITY;
  }
  const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
  return std::ldexp(std::abs(actual - exact), Limits::digits - exponent);
}

template <typename T>
void ExpectWithin(double bound, const MathsFunction& function,
                  const std::vector<Tensor>& operands, const Tensor& result) {
  const absl::Span<T> a = operands[0].As<T>(), b = operands[1].As<T>();
  std::vector<double> errors(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    errors[i] = ErrorInUlp(result.As<T>()[i], function.exact(a[i], b[i]));
  }
  const auto worst =
      std::max_element(errors.begin(), errors.end()) - errors.begin();
  EXPECT_LE(errors[worst], bound)
      << InfoOf(function.opcode).name << " of " << NameOf(result.element())
      << " a = " << a[worst] << ", b = " << b[worst] << " gives "
      << result.As<T>()[worst];
}

template <typename T>
void CheckPrelude(ElementType element) {
  const Tensors operands = Samples<T>(element, 1 << 16);
  KernelBatch batch;
  double Bounds::*level = nullptr;
  batch.Add("*(int*)p[0] = kRegisterBytes == 64 ? 2 : kHasFma;\n",
            [&](KernelBatch::Kernel* kernel) {
              int found = 0;
              void* const buffers[] = {&found};
              kernel(buffers, nullptr);
              level = std::array{&Bounds::plain, &Bounds::with_fma,
                                 &Bounds::with_avx512}[found];
            });
  Tensor on_scalars;
  for (const MathsFunction& function : kFunctions) {
    const std::string call =
        absl::StrCat(InfoOf(function.opcode).cpp_name,
                     function.arity() == 1 ? "(a)" : "(a, b)");
    batch.AddMap(call, 1, operands, element, [&](const Tensor& result) {
      on_scalars = result;
      ExpectWithin<T>(function.bounds<T>().*level, function, operands, result);
    });
    for (const int lanes : {2, 4, 8, 16, 32}) {
      batch.AddMap(call, lanes, operands, element, [&](const Tensor& result) {
        EXPECT_TRUE(TensorsMatch(result, on_scalars));
      });
    }
  }
  batch.CompileAndCheck();
}

TEST(MathsTest, SinglesAreAccurateAndAlikeAtEveryWidth) {
  CheckPrelude<float>(ElementType::kF32);
}

TEST(MathsTest, DoublesAreAccurateAndAlikeAtEveryWidth) {
  CheckPrelude<double>(ElementType::kF64);
}

template <typename T>
void CheckProgram(ElementType element, const CompileOptions& options) {
  const Tensors operands = Samples<T>(element, 1 << 13);
  const ProgramBody all = [](Builder& b, const Values& x) {
    Values results;
    for (const MathsFunction& function : kFunctions) {
      results.push_back(b.Make(
          {function.opcode, Values(x.begin(), x.begin() + function.arity())}));
    }
    return results;
  };
  ASSERT_OK_AND_ASSIGN(const Tensors results,
                       RunProgram(operands, all, options));
  for (size_t i = 0; i < results.size(); ++i) {
    const MathsFunction& function = kFunctions[i];
    const double on_cpu = function.bounds<T>().plain;
    // IEEE 754 says how those of at most half an ULP round.
    const bool is_shared = options.backend == Backend::kCpu || on_cpu <= 0.5;
    ExpectWithin<T>(is_shared ? on_cpu : 3, function, operands, results[i]);
  }
}

class ElementaryFunctionsTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(ElementaryFunctionsTest);

// On the emulator, this measures the C library in place of CUDA's.
TEST_P(ElementaryFunctionsTest, KeepTheirBounds) {
  CheckProgram<float>(ElementType::kF32, options());
  CheckProgram<double>(ElementType::kF64, options());
}

TEST(MathsTest, FamiliarValuesAreExact) {
  const struct {
    const char* call;
    double operand;
    double result;
  } kCases[] = {
      {"Exp(a)", 0, 1},        {"Exp(a)", -200e3, 0},   {"Cos(a)", 0, 1},
      {"Sin(a)", M_PI / 2, 1}, {"Tanh(a)", 30, 1},      {"Erf(a)", -30, -1},
      {"Expm1(a)", -50, -1},   {"Logistic(a)", 0, 0.5}, {"Logistic(a)", 50, 1},
      {"Rsqrt(a)", 1, 1},      {"Rsqrt(a)", 64, 0.125}, {"Power(a, a)", 3, 27},
  };
  KernelBatch batch;
  for (const ElementType element : {ElementType::kF32, ElementType::kF64}) {
    for (const auto& test : kCases) {
      batch.AddMap(test.call, 1, {MakeTensor(element, {1}, {test.operand})},
                   element, [&](const Tensor& result) {
                     EXPECT_EQ(result.GetReal(0), test.result);
                   });
    }
  }
  batch.CompileAndCheck();
}

}  // namespace
}  // namespace graft
