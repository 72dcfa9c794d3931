#include "graft/ir/sample_tensors.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_format.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

bool Close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (tolerance == 0 || std::isinf(expected))
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  return std::abs(actual - expected) <=
         tolerance * std::max(1.0, std::abs(expected));
}

std::string Describe(const Tensor& tensor, int64_t i) {
  if (IsComplex(tensor.element())) {
    return absl::StrFormat("(%.9g, %.9g)", tensor.GetReal(i),
                           tensor.GetImag(i));
  }
  return IsFloat(tensor.element())
             ? absl::StrFormat("%.9g", tensor.GetReal(i))
             : absl::StrFormat("%d", tensor.GetInteger(i));
}

}  // namespace

Tensor RandomTensor(ElementType element, const std::vector<int64_t>& dims,
                    uint64_t seed, double low, double high) {
  Tensor tensor = *Tensor::Allocate(element, dims);
  std::mt19937_64 random(seed);
  const auto uniform = [&] {
    return low +
           (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
  };
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (IsFloat(RealPartOf(element))) {
      const double real = uniform();
      tensor.SetReal(i, real, uniform());
    } else {
      tensor.SetInteger(
          i, element == ElementType::kBool ? random() & 1 : random());
    }
  }
  return tensor;
}

absl::Status CompareTensors(const Tensor& actual, const Tensor& expected,
                            double tolerance) {
  if (actual.type() != expected.type()) {
    return Invalid("the type is ", actual.type().ToString(), ", not ",
                   expected.type().ToString());
  }
  for (int64_t i = 0; i < actual.size(); ++i) {
    const bool matches =
        IsFloat(RealPartOf(actual.element()))
            ? Close(actual.GetReal(i), expected.GetReal(i), tolerance) &&
                  Close(actual.GetImag(i), expected.GetImag(i), tolerance)
            : actual.GetInteger(i) == expected.GetInteger(i);
    if (!matches) {
      return Invalid("element ", i, " of ", actual.type().ToString(), " is ",
                     Describe(actual, i), ", not ", Describe(expected, i));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
