#include "tests/support/testing.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/match.h"

namespace graft {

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

Tensor MakeVector(ElementType element, const std::vector<double>& values) {
  return MakeTensor(element, {std::ssize(values)}, values);
}

Tensor RandomTensor(ElementType element, const std::vector<int64_t>& dims,
                    uint64_t seed) {
  return RandomTensor(element, dims, seed, -2, 2);
}

std::vector<TensorView> ViewsOf(const Tensors& tensors) {
  std::vector<TensorView> views;
  views.reserve(tensors.size());
  for (const Tensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

std::vector<double> ValuesOf(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = tensor.GetReal(i);
  return values;
}

testing::AssertionResult TensorsMatch(const Tensor& actual,
                                      const Tensor& expected,
                                      double tolerance) {
  return IsOk(CompareTensors(actual, expected, tolerance));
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
