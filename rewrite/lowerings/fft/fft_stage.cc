#include "graft/rewrite/lowerings/fft/fft_stage.h"

#include <numbers>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/complex_parts.h"
#include "graft/rewrite/lowerings/loop_parts.h"

// No expression here builds ops in two of its operands, whose order C++ leaves
// to the compiler. Braces fix the order.

namespace graft {
namespace {

// In parts, so that a real or imaginary factor costs half a complex one.
using Point = Parts;
using Points = std::vector<Point>;

Point operator+(const Point& a, const Point& b) {
  return {a.real + b.real, a.imag + b.imag};
}

Point operator-(const Point& a, const Point& b) {
  return {a.real - b.real, a.imag - b.imag};
}

Point Times(const Point& a, double factor) {
  return {a.real * factor, a.imag * factor};
}

Point AddTimes(const Point& sum, const Point& a, const Operand& factor) {
  return {MultiplyAdd(a.real, factor, sum.real),
          MultiplyAdd(a.imag, factor, sum.imag)};
}

Point Times(const Point& a, const Operand& real, const Operand& imag) {
  const Point turned = TimesI(a);
  return AddTimes({a.real * real, a.imag * real}, turned, imag);
}

Point Rotated(const Point& a, std::complex<double> root) {
  if (root.real() != 0 && root.imag() != 0)
    return Times(a, root.real(), root.imag());
  const Point turned = root.imag() == 0 ? a : TimesI(a);
  return root.real() + root.imag() > 0 ? turned
                                       : Point{-turned.real, -turned.imag};
}

// Opposite inputs share their cosines and sines, as do opposite outputs.
Points OddButterfly(const Points& x, int sign) {
  const int n = static_cast<int>(x.size());
  Points y(n, x[0]);
  Points sums(n);
  Points differences(n);
  for (int j = 1; 2 * j < n; ++j) {
    sums[j] = x[j] + x[n - j];
    differences[j] = x[j] - x[n - j];
    y[0] = y[0] + sums[j];
  }
  for (int k = 1; 2 * k < n; ++k) {
    Point even = x[0];
    Point odd;
    for (int j = 1; 2 * j < n; ++j) {
      const std::complex<double> root = RootOfUnity(int64_t{sign} * j * k, n);
      even = AddTimes(even, sums[j], root.real());
      odd = j == 1 ? Times(differences[j], root.imag())
                   : AddTimes(odd, differences[j], root.imag());
    }
    odd = TimesI(odd);
    y[k] = even + odd;
    y[n - k] = even - odd;
  }
  return y;
}

Points Butterfly(const Points& x, int sign) {
  if (x.size() % 2 == 1) return OddButterfly(x, sign);
  const int64_t half = std::ssize(x) / 2;
  Points parts[2];
  for (size_t i = 0; i < x.size(); ++i) parts[i % 2].push_back(x[i]);
  for (Points& part : parts) part = Butterfly(part, sign);
  Points y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    const Point odd = Rotated(parts[1][k], RootOfUnity(sign * k, 2 * half));
    y[k] = parts[0][k] + odd;
    y[k + half] = parts[0][k] - odd;
  }
  return y;
}

Point LoadPoint(Value buffer, std::vector<Index> at, Builder& b) {
  const Value z = b.Load(buffer, std::move(at));
  return {Real(z), Imag(z)};
}

}  // namespace

std::complex<double> RootOfUnity(int64_t k, int64_t n) {
  const int64_t quarters = 4 * (k % n + n);
  const int64_t nearest = (quarters + n / 2) / n;
  const double angle = std::numbers::pi / 2 *
                       static_cast<double>(quarters - nearest * n) /
                       static_cast<double>(n);
  std::complex<double> root = std::polar(1.0, angle);
  for (int64_t i = 0; i < nearest % 4; ++i) root = {-root.imag(), root.real()};
  return root;
}

Value FftStage(Value x, Value twiddles, int sign, Builder& b) {
  if (!b.ok()) return {};
  const std::vector<Index> n = x.dims();
  const Type result = Type::Ranked(x.element(), {n[0], n[2], n[1], n[3], n[4]});
  LoopSpec loop = {
      DimsOver(b, Iterator::kParallel, "f", {n[0], n[1], n[3], n[4]}),
      {x},
      {UninitializedTensor(b, result)}};
  if (twiddles) loop.inputs.push_back(twiddles);
  const std::vector<Index> at = VariablesOf(loop.dims);
  return b.Loop(loop, [&](absl::Span<const Value> buffers) {
    Points points;
    for (int64_t j = 0; j < n[2].constant(); ++j)
      points.push_back(
          LoadPoint(buffers[0], {at[0], at[1], j, at[2], at[3]}, b));
    points = Butterfly(points, sign);
    for (int64_t k = 0; k < n[2].constant(); ++k) {
      if (twiddles && k > 0) {
        const Point twiddle = LoadPoint(buffers[1], {k, at[2]}, b);
        points[k] = Times(points[k], twiddle.real, twiddle.imag);
      }
      b.Store(Complex(points[k].real, points[k].imag), buffers.back(),
              {at[0], k, at[1], at[2], at[3]});
    }
    return std::vector<Value>();
  })[0];
}

}  // namespace graft
