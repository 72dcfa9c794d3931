#include "tools/command/format_tensor.h"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/support/testing.h"

namespace graft::command {
namespace {

using enum ElementType;

Tensor Counting(ElementType element, const std::vector<int64_t>& dims) {
  std::vector<double> values(Shape::Static(dims).NumElements().constant());
  std::iota(values.begin(), values.end(), 0);
  return MakeTensor(element, dims, values);
}

// Each text is what np.array2string gives.
TEST(FormatTensor, PrintsAsNumPyDoes) {
  const std::pair<Tensor, const char*> cases[] = {
      {MakeTensor(kF32, {}, {0.1}), "0.1"},
      {MakeTensor(kF32, {2, 0}, {}), "[]"},
      {MakeTensor(kBool, {2}, {1, 0}), "[ True False]"},
      {MakeTensor(kI8, {3}, {1, -128, 20}), "[   1 -128   20]"},
      {MakeTensor(kF32, {3}, {1, -2.25, 30.5}), "[ 1.   -2.25 30.5 ]"},
      {MakeTensor(kF32, {2}, {std::sqrt(2), -0.0}), "[ 1.4142135 -0.       ]"},
      {MakeTensor(kF64, {1}, {std::sqrt(2)}), "[1.41421356]"},
      {MakeTensor(kF16, {2}, {0.1, 3.14159}), "[0.1  3.14]"},
      {MakeTensor(kF32, {3}, {NAN, -INFINITY, 1.5}), "[ nan -inf  1.5]"},
      {MakeTensor(kF64, {3}, {1e-5, -1.25, 0}),
       "[ 1.00e-05 -1.25e+00  0.00e+00]"},
      {Tensor::RealScalar(kC64, 1.5, -2), "1.5-2.j"},
      {Counting(kI32, {2, 2, 2}), "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]"},
      {Counting(kU8, {26}),
       "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 "
       "23\n 24 25]"},
      {Counting(kI64, {7, 200}), R"([[   0    1    2 ...  197  198  199]
 [ 200  201  202 ...  397  398  399]
 [ 400  401  402 ...  597  598  599]
 ...
 [ 800  801  802 ...  997  998  999]
 [1000 1001 1002 ... 1197 1198 1199]
 [1200 1201 1202 ... 1397 1398 1399]])"},
  };
  for (const auto& [tensor, text] : cases) {
    EXPECT_EQ(FormatTensor(tensor), text);
  }
}

}  // namespace
}  // namespace graft::command
