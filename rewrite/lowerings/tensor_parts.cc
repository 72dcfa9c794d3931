#include "graft/rewrite/lowerings/tensor_parts.h"

#include <numeric>
#include <utility>

namespace graft {

Value SliceAlong(Value x, int64_t axis, const Index& first, const Index& end,
                 int64_t step) {
  if (!x) return {};
  std::vector<Index> start(x.rank());
  std::vector<Index> limit = x.dims();
  std::vector<int64_t> strides(x.rank(), 1);
  start[axis] = first;
  limit[axis] = end;
  strides[axis] = step;
  return Slice(x, std::move(start), std::move(limit), std::move(strides));
}

std::vector<int64_t> SwapOfLastAxes(int rank) {
  std::vector<int64_t> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return permutation;
}

Value Conjugate(Value z) {
  const Value real = Real(z);
  return Complex(real, -Imag(z));
}

Value AddProduct(Value c, Value a, Value b) {
  return IsComplex(c.element()) ? c + a * b : MultiplyAdd(a, b, c);
}

}  // namespace graft
