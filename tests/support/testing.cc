#include "tests/support/testing.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "absl/strings/match.h"

namespace graft {
namespace {

bool Close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (tolerance == 0 || std::isinf(expected))
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  return std::abs(actual - expected) <=
         tolerance * std::max(1.0, std::abs(expected));
}

}  // namespace

testing::AssertionResult IsOk(const absl::Status& status) {
  if (status.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << status;
}

testing::AssertionResult FailsWith(const absl::Status& status,
                                   absl::string_view text) {
  if (!status.ok() && absl::StrContains(status.message(), text))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "expected an error with \"" << text << "\", but got " << status;
}

Tensor MakeTensor(ElementType element, const std::vector<int64_t>& dims,
                  const std::vector<double>& values) {
  Tensor tensor = *Tensor::Zeros(element, dims);
  EXPECT_EQ(std::ssize(values), tensor.size());
  for (int64_t i = 0; i < std::min<int64_t>(std::ssize(values), tensor.size());
       ++i)
    tensor.SetReal(i, values[i]);
  return tensor;
}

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

std::vector<double> ValuesOf(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = tensor.GetReal(i);
  return values;
}

testing::AssertionResult TensorsMatch(const Tensor& actual,
                                      const Tensor& expected,
                                      double tolerance) {
  if (actual.type() != expected.type()) {
    return testing::AssertionFailure()
           << "the type is " << actual.type().ToString() << ", not "
           << expected.type().ToString();
  }
  for (int64_t i = 0; i < actual.size(); ++i) {
    const bool matches =
        IsFloat(RealPartOf(actual.element()))
            ? Close(actual.GetReal(i), expected.GetReal(i), tolerance) &&
                  Close(actual.GetImag(i), expected.GetImag(i), tolerance)
            : actual.GetInteger(i) == expected.GetInteger(i);
    if (!matches) {
      return testing::AssertionFailure()
             << "element " << i << " of " << actual.type().ToString() << " is ("
             << actual.GetReal(i) << ", " << actual.GetImag(i) << "), not ("
             << expected.GetReal(i) << ", " << expected.GetImag(i) << ")";
    }
  }
  return testing::AssertionSuccess();
}

std::string SourcePath(absl::string_view relative) {
  const char* moved = std::getenv("GRAFT_SOURCE_DIR");
  return absl::StrCat(moved != nullptr ? moved : GRAFT_SOURCE_DIR, "/",
                      relative);
}

void PrintTo(const Index& index, std::ostream* out) {
  *out << index.ToString();
}
void PrintTo(const Type& type, std::ostream* out) { *out << type.ToString(); }

}  // namespace graft
