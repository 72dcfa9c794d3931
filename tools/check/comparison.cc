#include "tools/check/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "tools/command/format_tensor.h"

namespace graft::command {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The distance between two finite reals.
using Metric = absl::FunctionRef<double(double value, double expected)>;

struct Limit {
  double least;
  double most;
  absl::string_view unit;
};

// The place of x among the numbers of its type, with both zeros at 0.
absl::int128 OrdinalOf(double x, ElementType element) {
  const Tensor magnitude = Tensor::RealScalar(element, std::fabs(x));
  uint64_t bits = 0;
  std::memcpy(&bits, magnitude.data(), magnitude.bytes());
  return x < 0 ? -absl::int128(bits) : absl::int128(bits);
}

double Gap(absl::int128 a, absl::int128 b) {
  return static_cast<double>(a < b ? b - a : a - b);
}

double Distance(double value, double expected, Metric metric) {
  if (value == expected || (std::isnan(value) && std::isnan(expected)))
    return 0;
  if (!std::isfinite(value) || !std::isfinite(expected)) return kInfinity;
  return metric(value, expected);
}

bool IsExact(ElementType element) { return !IsFloat(RealPartOf(element)); }

std::string ElementText(const Tensor& tensor, int64_t i) {
  const ElementType element = tensor.element();
  if (IsExact(element)) return absl::StrFormat("%d", tensor.GetInteger(i));
  const int digits = RealPartOf(element) == ElementType::kF64 ? 17 : 9;
  std::string text = absl::StrFormat("%.*g", digits, tensor.GetReal(i));
  if (IsComplex(element)) {
    absl::StrAppendFormat(&text, "%+.*gj", digits, tensor.GetImag(i));
  }
  return text;
}

std::optional<std::string> Compare(const Tensor& value, const Tensor& expected,
                                   Metric metric, Limit limit) {
  if (value.type() != expected.type()) {
    return absl::StrCat("the value is ", value.type().ToString(), ", not ",
                        expected.type().ToString());
  }
  if (IsExact(value.element())) limit = {0, 0, ""};
  int64_t count = 0;
  int64_t worst = 0;
  double largest = -1;
  for (int64_t i = 0; i < value.size(); ++i) {
    const double distance =
        IsExact(value.element())
            ? Gap(value.GetInteger(i), expected.GetInteger(i))
            : std::max(Distance(value.GetReal(i), expected.GetReal(i), metric),
                       Distance(value.GetImag(i), expected.GetImag(i), metric));
    if (distance >= limit.least && distance <= limit.most &&
        distance != kInfinity) {
      continue;
    }
    ++count;
    if (distance > largest) worst = i;
    largest = std::max(largest, distance);
  }
  if (count == 0) return std::nullopt;
  return absl::StrFormat(
      "%d of %d elements differ; the worst, at %s, is %s, not %s: off by %g%s, "
      "where %s%g is allowed",
      count, value.size(), FormatPosition(value, worst),
      ElementText(value, worst), ElementText(expected, worst), largest,
      limit.unit, limit.least > 0 ? absl::StrCat(limit.least, " to ") : "",
      limit.most);
}

double MeanMagnitude(const Tensor& tensor) {
  double mean = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double magnitude = std::hypot(tensor.GetReal(i), tensor.GetImag(i));
    if (std::isfinite(magnitude)) {
      mean += magnitude / static_cast<double>(tensor.size());
    }
  }
  return mean;
}

}  // namespace

double EpsilonOf(ElementType element) {
  return std::ldexp(
      1.0, -static_cast<int>(FormatOf(RealPartOf(element)).mantissa_bits));
}

std::optional<std::string> FindMismatch(const Tensor& value,
                                        const Tensor& expected,
                                        const stablehlo::Check& check) {
  if (check.kind != stablehlo::Check::kWithinUlps) {
    const auto gap = [](double a, double b) { return std::fabs(a - b); };
    const bool is_exact = check.kind == stablehlo::Check::kEqual;
    return Compare(value, expected, gap,
                   {0, is_exact ? 0 : check.tolerance, ""});
  }
  const ElementType real = RealPartOf(value.element());
  const auto ulps = [&](double a, double b) {
    return Gap(OrdinalOf(a, real), OrdinalOf(b, real));
  };
  return Compare(value, expected, ulps,
                 {static_cast<double>(check.least_ulps),
                  static_cast<double>(check.most_ulps), " ULP"});
}

std::optional<std::string> FindDisagreement(const Tensor& value,
                                            const Tensor& expected) {
  const double mean = MeanMagnitude(expected);
  const auto ulps = [&](double a, double b) {
    return std::fabs(a - b) / std::max(std::fabs(b), mean) /
           EpsilonOf(expected.element());
  };
  return Compare(value, expected, ulps,
                 {0, IsHalf(expected.element()) ? 4.0 : 32.0, " ULP"});
}

}  // namespace graft::command
