// Runs the code in docs/cpp-api.md.

#include <cmath>

#include "cpp_api_snippets.inc"
#include "tests/support/testing.h"

namespace graft {
namespace {

constexpr ElementType kF32 = ElementType::kF32;

TEST(CppApiTest, SoftmaxRunsAtAnySize) {
  ASSERT_OK_AND_ASSIGN(const Executable softmax, CompileSoftmax());
  std::vector<float> x = {0, std::log(3.0F), 100, 100};
  const Tensor y = MakeTensor(kF32, {4}, {0, 0, 0, 0});
  ASSERT_OK(SoftmaxRows(softmax, 2, 2, x.data(), y.As<float>().data()));
  EXPECT_TRUE(
      TensorsMatch(y, MakeTensor(kF32, {4}, {0.25, 0.75, 0.5, 0.5}), 1e-6));
  ASSERT_OK(SoftmaxRows(softmax, 1, 4, x.data(), y.As<float>().data()));
  EXPECT_TRUE(TensorsMatch(y, MakeTensor(kF32, {4}, {0, 0, 0.5, 0.5}), 1e-6));
}

TEST(CppApiTest, DataStaysOnTheDevice) {
  ASSERT_OK_AND_ASSIGN(const Executable softmax, CompileSoftmax());
  ASSERT_OK_AND_ASSIGN(
      const Tensor y,
      SoftmaxTwice(softmax, MakeTensor(kF32, {1, 2}, {0, 100})));
  const double low = 1 / (1 + std::exp(1));
  EXPECT_TRUE(TensorsMatch(y, MakeTensor(kF32, {1, 2}, {low, 1 - low}), 1e-6));
}

TEST(CppApiTest, ACheckpointReplaysADraw) {
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> draws, DrawAndReplay());
  EXPECT_TRUE(TensorsMatch(draws[1], draws[0]));
  EXPECT_NE(draws[0].GetReal(0), draws[0].GetReal(1));
}

}  // namespace
}  // namespace graft
