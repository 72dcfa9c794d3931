// The accuracy of the CPU prelude's elementary functions.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "tests/backends/prelude_kernels.h"

namespace graft {
namespace {

using Exact = long double;

struct MathsFunction {
  const char* call;
  Exact (*exact)(Exact a, Exact b);
  // In ULP, as docs/generated-code.md lists them.
  double f32_bound;
  double f64_bound;
};

constexpr MathsFunction kFunctions[] = {
    {"Atan2(a, b)", [](Exact a, Exact b) { return std::atan2(a, b); }, 1.5,
     1.5},
    {"Cbrt(a)", [](Exact a, Exact) { return std::cbrt(a); }, 1, 1},
    {"Cos(a)", [](Exact a, Exact) { return std::cos(a); }, 1.6, 1},
    {"Erf(a)", [](Exact a, Exact) { return std::erf(a); }, 1.4, 1.3},
    {"Exp(a)", [](Exact a, Exact) { return std::exp(a); }, 1.3, 1.3},
    {"Expm1(a)", [](Exact a, Exact) { return std::expm1(a); }, 1.7, 2},
    {"Log(a)", [](Exact a, Exact) { return std::log(a); }, 1, 1},
    {"Log1p(a)", [](Exact a, Exact) { return std::log1p(a); }, 1.1, 1.1},
    {"Logistic(a)", [](Exact a, Exact) { return 1 / (1 + std::exp(-a)); }, 2.5,
     2.5},
    {"Power(a, b)", [](Exact a, Exact b) { return std::pow(a, b); }, 1, 1},
    {"Remainder(a, b)", [](Exact a, Exact b) { return std::fmod(a, b); }, 0, 0},
    {"Rsqrt(a)", [](Exact a, Exact) { return 1 / std::sqrt(a); }, 1.5, 1.5},
    {"Sin(a)", [](Exact a, Exact) { return std::sin(a); }, 1.6, 1},
    {"Sqrt(a)", [](Exact a, Exact) { return std::sqrt(a); }, 0.5, 0.5},
    {"Tan(a)", [](Exact a, Exact) { return std::tan(a); }, 1, 1},
    {"Tanh(a)", [](Exact a, Exact) { return std::tanh(a); }, 2.7, 2.7},
};

constexpr int64_t kSamples = 1 << 16;

// The two operands: every pair of special values, then seeded numbers.
template <typename T>
std::vector<Tensor> Samples(ElementType element) {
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
  while (a.size() < kSamples) {
    a.push_back(draw());
    b.push_back(draw());
  }
  return {MakeTensor(element, {kSamples}, a),
          MakeTensor(element, {kSamples}, b)};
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
  std::vector<double> errors(kSamples);
  for (int64_t i = 0; i < kSamples; ++i) {
    errors[i] = ErrorInUlp(result.As<T>()[i], function.exact(a[i], b[i]));
  }
  const auto worst =
      std::max_element(errors.begin(), errors.end()) - errors.begin();
  EXPECT_LE(errors[worst], bound) << "a = " << a[worst] << ", b = " << b[worst]
                                  << " gives " << result.As<T>()[worst];
}

template <typename T>
void CheckFunctions(ElementType element, double MathsFunction::*bound) {
  const std::vector<Tensor> operands = Samples<T>(element);
  KernelBatch batch;
  Tensor on_scalars;
  for (const MathsFunction& function : kFunctions) {
    batch.AddMap(function.call, 1, operands, element,
                 [&](const Tensor& result) {
                   on_scalars = result;
                   ExpectWithin<T>(function.*bound, function, operands, result);
                 });
    for (const int lanes : {2, 4, 8, 16, 32}) {
      batch.AddMap(function.call, lanes, operands, element,
                   [&](const Tensor& result) {
                     EXPECT_TRUE(TensorsMatch(result, on_scalars));
                   });
    }
  }
  batch.CompileAndCheck();
}

TEST(MathsTest, SinglesAreAccurateAndAlikeAtEveryWidth) {
  CheckFunctions<float>(ElementType::kF32, &MathsFunction::f32_bound);
}

TEST(MathsTest, DoublesAreAccurateAndAlikeAtEveryWidth) {
  CheckFunctions<double>(ElementType::kF64, &MathsFunction::f64_bound);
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
