// Assertions and data that all the tests share.

#ifndef GRAFT_TESTS_SUPPORT_TESTING_H_
#define GRAFT_TESTS_SUPPORT_TESTING_H_

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <ostream>
#include <string>
#include <vector>

#include "graft/ir/sample_tensors.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor.h"
#include "gtest/gtest.h"

#define ASSERT_OK(expression) ASSERT_TRUE(::graft::IsOk(expression))
#define EXPECT_OK(expression) EXPECT_TRUE(::graft::IsOk(expression))
#define ASSERT_OK_AND_ASSIGN(target, expression)        \
  auto GRAFT_CONCAT(test_or_, __LINE__) = (expression); \
  ASSERT_OK(GRAFT_CONCAT(test_or_, __LINE__));          \
  target = *std::move(GRAFT_CONCAT(test_or_, __LINE__))

// For a case that takes too much time or memory for every run.
#define GRAFT_SKIP_IF_SLOW(is_slow)                            \
  if ((is_slow) && std::getenv("GRAFT_SLOW_TESTS") == nullptr) \
  GTEST_SKIP() << "this is slow; set GRAFT_SLOW_TESTS=1 to run it"

namespace graft {

using Tensors = std::vector<Tensor>;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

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
Tensor MakeVector(ElementType element, const std::vector<double>& values);
// With floats in [-2, 2).
Tensor RandomTensor(ElementType element, const std::vector<int64_t>& dims,
                    uint64_t seed);
std::vector<double> ValuesOf(const Tensor& tensor);
std::vector<TensorView> ViewsOf(const Tensors& tensors);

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
