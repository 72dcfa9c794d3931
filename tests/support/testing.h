// Assertions and data that all the tests share.

#ifndef GRAFT_TESTS_SUPPORT_TESTING_H_
#define GRAFT_TESTS_SUPPORT_TESTING_H_

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor.h"
#include "gtest/gtest.h"

#define ASSERT_OK(expression) ASSERT_TRUE(::graft::IsOk(expression))
#define EXPECT_OK(expression) EXPECT_TRUE(::graft::IsOk(expression))
#define ASSERT_OK_AND_ASSIGN(target, expression)        \
  auto GRAFT_CONCAT(test_or_, __LINE__) = (expression); \
  ASSERT_OK(GRAFT_CONCAT(test_or_, __LINE__));          \
  target = *std::move(GRAFT_CONCAT(test_or_, __LINE__))

namespace graft {

testing::AssertionResult IsOk(const absl::Status& status);
template <typename T>
testing::AssertionResult IsOk(const absl::StatusOr<T>& result) {
  return IsOk(result.status());
}

// Holds for an error whose message contains `text`.
testing::AssertionResult FailsWith(const absl::Status& status,
                                   absl::string_view text);
template <typename T>
testing::AssertionResult FailsWith(const absl::StatusOr<T>& result,
                                   absl::string_view text) {
  return FailsWith(result.status(), text);
}

// `values` are real, and in row-major order.
Tensor MakeTensor(ElementType element, const std::vector<int64_t>& dims,
                  const std::vector<double>& values);
// Floats and both complex parts lie in [low, high). Integers cover their type.
Tensor RandomTensor(ElementType element, const std::vector<int64_t>& dims,
                    uint64_t seed, double low = -2, double high = 2);
std::vector<double> ValuesOf(const Tensor& tensor);

// Holds if the types are equal and each element is within
// tolerance * max(1, |expected|). Integers, NaNs and infinities must match. A
// tolerance of 0 also compares the signs of zeros.
testing::AssertionResult TensorsMatch(const Tensor& actual,
                                      const Tensor& expected,
                                      double tolerance = 0);

// The absolute path of a file in the source tree.
std::string SourcePath(absl::string_view relative);

void PrintTo(const Index& index, std::ostream* out);
void PrintTo(const Type& type, std::ostream* out);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_TESTING_H_
