#include "graft/rewrite/lowerings/expand_fft.h"

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

// The tables of roots are constants, as long as the transform.
constexpr int64_t kMaxLength = 1 << 26;
// A stage costs its radix for each element, and a pass over the data.
constexpr int64_t kMaxMergedRadix = 8;
constexpr int64_t kMaxPrimeRadix = 61;

using Numbers = std::vector<std::complex<double>>;

// exp(2 pi i k / n), exact at quarter turns.
std::complex<double> Root(int64_t k, int64_t n) {
  const int64_t quarters = 4 * (k % n + n);
  const int64_t nearest = (quarters + n / 2) / n;
  const double angle = std::numbers::pi / 2 *
                       static_cast<double>(quarters - nearest * n) /
                       static_cast<double>(n);
  std::complex<double> root = std::polar(1.0, angle);
  for (int64_t i = 0; i < nearest % 4; ++i) root = {-root.imag(), root.real()};
  return root;
}

// For Bluestein's filter, whose length is a power of two.
Numbers ForwardTransform(const Numbers& x) {
  const int64_t half = std::ssize(x) / 2;
  if (half == 0) return x;
  Numbers parts[2];
  for (size_t i = 0; i < x.size(); ++i) parts[i % 2].push_back(x[i]);
  for (Numbers& part : parts) part = ForwardTransform(part);
  Numbers y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    const std::complex<double> odd = parts[1][k] * Root(-k, 2 * half);
    y[k] = parts[0][k] + odd;
    y[k + half] = parts[0][k] - odd;
  }
  return y;
}

// Factors whose product is n; or none, if a prime factor is too large.
std::vector<int64_t> Radices(int64_t n) {
  std::vector<int64_t> radices = {1};
  for (int64_t prime = 2; prime <= kMaxPrimeRadix; ++prime) {
    for (; n % prime == 0; n /= prime) {
      if (radices.back() > 1 && radices.back() * prime > kMaxMergedRadix)
        radices.push_back(1);
      radices.back() *= prime;
    }
  }
  return n == 1 ? radices : std::vector<int64_t>();
}

// x times a table that lies along `axes`.
Value Scaled(Value x, const Numbers& numbers, const std::vector<int64_t>& axes,
             Builder& b) {
  if (!b.ok()) return {};
  std::vector<int64_t> dims;
  dims.reserve(axes.size());
  for (const int64_t axis : axes) dims.push_back(x.dims()[axis].constant());
  absl::StatusOr<Tensor> table = Tensor::Allocate(x.element(), dims);
  if (!table.ok()) {
    b.Fail(table.status());
    return {};
  }
  for (int64_t i = 0; i < table->size(); ++i)
    table->SetReal(i, numbers[i].real(), numbers[i].imag());
  return x * BroadcastInDim(b.Constant(*std::move(table)), x.shape(), axes);
}

// The roots of order n to the powers row * column.
Numbers Powers(int64_t rows, int64_t columns, int64_t n, int sign) {
  Numbers powers(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i)
    powers[i] = Root(sign * (i / columns) * (i % columns), n);
  return powers;
}

// In the two algorithms x is [outer, n, inner], and nothing is normalised.

// Each stage takes the leading digit off the time that is left, and makes it
// the leading digit of the frequency so far.
Value Stockham(Value x, int sign, Builder& b) {
  if (!b.ok()) return {};
  const Shape shape = x.shape();
  const Index& outer = shape.dims()[0];
  const Index& inner = shape.dims()[2];
  int64_t done = 1;
  int64_t left = shape.dims()[1].constant();
  for (const int64_t radix : Radices(left)) {
    left /= radix;
    const Value terms = BroadcastInDim(
        Reshape(x, {outer, done, radix, left, inner}),
        Shape({outer, radix, done, left, inner, radix}), {0, 2, 5, 3, 4});
    x = Sum(Scaled(terms, Powers(radix, radix, radix, sign), {1, 5}, b), {5});
    if (left > 1)
      x = Scaled(x, Powers(radix, left, radix * left, sign), {1, 3}, b);
    done *= radix;
  }
  return Reshape(x, shape);
}

// Since 2 j k = j j + k k - (k - j) (k - j), the transform is a convolution
// between two chirps, and that may be padded to any length.
Value Bluestein(Value x, int sign, Builder& b) {
  const std::vector<Index> dims = x.dims();
  const int64_t n = dims[1].constant();
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n - 1));
  Numbers chirp(n);
  Numbers filter(padded);
  for (int64_t j = 0; j < n; ++j) {
    chirp[j] = Root(sign * j * j, 2 * n);
    filter[j] = filter[(padded - j) % padded] =
        conj(chirp[j]) / static_cast<double>(padded);
  }
  x = Pad(Scaled(x, chirp, {1}, b), 0, {0, 0, 0}, {0, padded - n, 0});
  x = Stockham(Scaled(Stockham(x, -1, b), ForwardTransform(filter), {1}, b), 1,
               b);
  return Scaled(Slice(x, {0, 0, 0}, dims), chirp, {1}, b);
}

Value Transform(Value x, int axis, int sign, Builder& b) {
  if (!b.ok() || x.dims()[axis] == 1) return x;
  const absl::Span<const Index> dims = x.dims();
  const Value lines = Reshape(x, {Product(dims.first(axis)), dims[axis],
                                  Product(dims.subspan(axis + 1))});
  if (!lines) return {};
  const bool is_smooth = !Radices(dims[axis].constant()).empty();
  return Reshape(
      is_smooth ? Stockham(lines, sign, b) : Bluestein(lines, sign, b),
      x.shape());
}

// The elements from `first` to `end` along the last axis.
Value Columns(Value x, const Index& first, const Index& end) {
  if (!x) return {};
  std::vector<Index> start(x.rank());
  std::vector<Index> limit = x.dims();
  start.back() = first;
  limit.back() = end;
  return Slice(x, std::move(start), std::move(limit));
}

}  // namespace

Replacement ExpandFft(const Match& match, Builder& b) {
  const Op& op = match.root();
  const Type& result = op.result().type();
  if (result.shape.NumElements() == 0) return b.Full(result, 0);
  const std::string& kind = op.attributes().GetString("fft_type");
  const std::vector<int64_t>& lengths = op.attributes().GetInts("fft_length");
  double points = 1;
  for (const int64_t length : lengths) {
    if (length > kMaxLength)
      return Invalid("fft: the length ", length, " is over the limit of ",
                     kMaxLength);
    points *= static_cast<double>(length);
  }
  const int sign = kind[0] == 'I' ? 1 : -1;
  const int last = result.rank() - 1;
  const int64_t n = lengths.back();
  // The sizes may have been symbols that are only required to be the lengths.
  std::vector<Index> dims = result.dims();
  dims.back() = kind == "IRFFT" ? n / 2 + 1 : n;
  Value x = Reshape(op.operand(0), Shape(std::move(dims)));

  if (kind == "RFFT")
    x = Columns(Transform(Complex(x, 0), last, sign, b), 0, n / 2 + 1);
  for (int axis = result.rank() - static_cast<int>(lengths.size()); axis < last;
       ++axis)
    x = Transform(x, axis, sign, b);
  if (kind == "IRFFT" && n > 2)
    x = Concatenate({x, Conj(Reverse(Columns(x, 1, n - n / 2), {last}))}, last);
  if (kind != "RFFT") x = Transform(x, last, sign, b);
  if (sign < 0) return x;
  const Value real = Real(x) / points;
  return kind == "IRFFT" ? real : Complex(real, Imag(x) / points);
}

}  // namespace graft
