#include "graft/rewrite/lowerings/fft/expand_fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/fft/fft_stage.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

// The tables of roots are constants, as long as the transform.
constexpr int64_t kMaxLength = 1 << 26;
// A larger butterfly would not fit the registers.
constexpr int64_t kMaxRadix = 16;
// Even so, up to here it beats a convolution.
constexpr int64_t kMaxPrimeRadix = 31;
// A stage wants runs of this many elements, for its lanes or threads.
constexpr int64_t kRun = 16;

using Numbers = std::vector<std::complex<double>>;

// For Bluestein's filter, whose length is a power of two.
Numbers ForwardTransform(const Numbers& x) {
  const int64_t half = std::ssize(x) / 2;
  if (half == 0) return x;
  Numbers parts[2];
  for (size_t i = 0; i < x.size(); ++i) parts[i % 2].push_back(x[i]);
  for (Numbers& part : parts) part = ForwardTransform(part);
  Numbers y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    const std::complex<double> odd = parts[1][k] * RootOfUnity(-k, 2 * half);
    y[k] = parts[0][k] + odd;
    y[k + half] = parts[0][k] - odd;
  }
  return y;
}

// A few factors of like size whose product is n; or none, if a prime factor is
// too large.
std::vector<int64_t> Radices(int64_t n) {
  std::vector<int64_t> primes;
  for (int64_t prime = 2; prime <= kMaxPrimeRadix; ++prime) {
    for (; n % prime == 0; n /= prime) primes.insert(primes.begin(), prime);
  }
  for (size_t count = 1; n == 1; ++count) {
    std::vector<int64_t> radices(count, 1);
    for (const int64_t prime : primes)
      *std::min_element(radices.begin(), radices.end()) *= prime;
    const auto fits = [&](int64_t radix) {
      return radix <= kMaxRadix ||
             std::count(primes.begin(), primes.end(), radix) > 0;
    };
    if (std::all_of(radices.begin(), radices.end(), fits)) return radices;
  }
  return {};
}

Value Table(const Numbers& numbers, ElementType element,
            const std::vector<int64_t>& dims, Builder& b) {
  absl::StatusOr<Tensor> table = Tensor::Allocate(element, dims);
  if (!table.ok()) {
    b.Fail(table.status());
    return {};
  }
  for (int64_t i = 0; i < table->size(); ++i)
    table->SetReal(i, numbers[i].real(), numbers[i].imag());
  return b.Constant(*std::move(table));
}

// x times a table that lies along the axis.
Value Scaled(Value x, const Numbers& numbers, int64_t axis, Builder& b) {
  if (!b.ok()) return {};
  const Value table = Table(numbers, x.element(), {std::ssize(numbers)}, b);
  return x * BroadcastInDim(table, x.shape(), {axis});
}

// The roots of order n to the powers row * column.
Numbers Powers(int64_t rows, int64_t columns, int64_t n, int sign) {
  Numbers powers(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i)
    powers[i] = RootOfUnity(sign * (i / columns) * (i % columns), n);
  return powers;
}

// In these algorithms x is [outer, n, inner], and nothing is normalised.

// Each stage takes the leading digit off the time that is left, and makes it
// the leading digit of the frequency so far. It stops at `count` frequencies.
Value Stockham(Value x, int64_t count, int sign, Builder& b) {
  if (!b.ok() || count == 1) return x;
  const std::vector<Index> dims = x.dims();
  int64_t done = 1;
  int64_t left = dims[1].constant();
  for (const int64_t radix : Radices(count)) {
    left /= radix;
    const Value twiddles = left == 1
                               ? Value()
                               : Table(Powers(radix, left, radix * left, sign),
                                       x.element(), {radix, left}, b);
    x = FftStage(Reshape(x, {dims[0], done, radix, left, dims[2]}), twiddles,
                 sign, b);
    done *= radix;
  }
  return Reshape(x, Shape(dims));
}

// The factor of n to transform first: one that leaves few stages, all with full
// runs.
int64_t FirstFactor(int64_t n) {
  const auto cost = [](int64_t length, int64_t run) {
    return std::ssize(Radices(length)) * length * CeilDiv(run, kRun).constant();
  };
  int64_t best = 1;
  for (int64_t a = 2; a * a <= n; ++a) {
    if (n % a == 0 &&
        (best == 1 || cost(a, n / a) + cost(n / a, a) <=
                          cost(best, n / best) + cost(n / best, best)))
      best = a;
  }
  return best;
}

// The last stages' runs are only as long as `inner`. A transpose lengthens it:
// by the batch if lines are short, and otherwise by the frequencies so far.
Value Smooth(Value x, int sign, Builder& b) {
  if (!b.ok()) return {};
  const Shape shape = x.shape();
  const Index& outer = shape.dims()[0];
  const Index& inner = shape.dims()[2];
  const int64_t n = shape.dims()[1].constant();
  if (n <= kMaxRadix || !ProveAtMost(inner, kRun / 2))
    return Stockham(x, n, sign, b);
  if (n < kRun * kRun && !ProveAtMost(outer, kRun / 2)) {
    x = Reshape(Transpose(x, {1, 0, 2}), {1, n, outer * inner});
    return Transpose(Reshape(Stockham(x, n, sign, b), {n, outer, inner}),
                     {1, 0, 2});
  }
  const int64_t first = FirstFactor(n);
  x = Reshape(Stockham(x, first, sign, b), {outer, first, n / first, inner});
  x = Reshape(Transpose(x, {0, 2, 1, 3}), {outer, n / first, first * inner});
  return Reshape(Stockham(x, n / first, sign, b), shape);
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
    chirp[j] = RootOfUnity(sign * j * j, 2 * n);
    filter[j] = filter[(padded - j) % padded] =
        conj(chirp[j]) / static_cast<double>(padded);
  }
  x = Pad(Scaled(x, chirp, 1, b), 0, {0, 0, 0}, {0, padded - n, 0});
  x = Smooth(Scaled(Smooth(x, -1, b), ForwardTransform(filter), 1, b), 1, b);
  return Scaled(Slice(x, {0, 0, 0}, dims), chirp, 1, b);
}

Value Transform(Value x, int axis, int sign, Builder& b) {
  if (!b.ok() || x.dims()[axis] == 1) return x;
  const absl::Span<const Index> dims = x.dims();
  const Value lines = Reshape(x, {Product(dims.first(axis)), dims[axis],
                                  Product(dims.subspan(axis + 1))});
  if (!lines) return {};
  const bool is_smooth = !Radices(dims[axis].constant()).empty();
  return Reshape(is_smooth ? Smooth(lines, sign, b) : Bluestein(lines, sign, b),
                 x.shape());
}

// The elements from `first` to `end` along the last axis.
Value Columns(Value x, const Index& first, const Index& end, int64_t step = 1) {
  return SliceAlong(x, x.rank() - 1, first, end, step);
}

// A real signal of even length n is transformed as n / 2 complex numbers, each
// a pair of neighbours. In both directions, element k of the one spectrum is a
// mix of elements k and n / 2 - k of the other.
Value Mixed(Value spectrum, int64_t n, int sign, double scale, Builder& b) {
  if (!b.ok()) return {};
  Numbers own(n / 2 + 1);
  Numbers opposite(n / 2 + 1);
  for (int64_t k = 0; k <= n / 2; ++k) {
    const std::complex<double> turn = RootOfUnity(sign * (4 * k + n), 4 * n);
    own[k] = (1.0 + turn) * scale;
    opposite[k] = (1.0 - turn) * scale;
  }
  const int last = spectrum.rank() - 1;
  const Value direct = Scaled(spectrum, own, last, b);
  return direct + Scaled(Conj(Reverse(spectrum, {last})), opposite, last, b);
}

Value TransformReal(Value x, int64_t n, Builder& b) {
  const int last = x.rank() - 1;
  if (n % 2 == 1)
    return Columns(Transform(Complex(x, 0), last, -1, b), 0, n / 2 + 1);
  const Value even = Columns(x, 0, n, 2);
  const Value z = Transform(Complex(even, Columns(x, 1, n, 2)), last, -1, b);
  return Mixed(Concatenate({z, Columns(z, 0, 1)}, last), n, -1, 0.5, b);
}

Value TransformToReal(Value x, const Shape& shape, double points, Builder& b) {
  if (!b.ok()) return {};
  const int last = x.rank() - 1;
  const int64_t n = shape.dims()[last].constant();
  // The frequencies 0 and n / 2 are their own conjugates, and taken to be real.
  const Value k = b.Iota(x.type().WithElement(ElementType::kI32), last);
  const Value is_inside = Gt(k, 0);
  const Value imag = Imag(x);
  const Value kept = Select(is_inside & Lt(k, n - n / 2), imag, 0);
  x = Complex(Real(x), kept);
  if (n % 2 == 1) {
    if (n > 1)
      x = Concatenate({x, Conj(Reverse(Columns(x, 1, n - n / 2), {last}))},
                      last);
    return Real(Transform(x, last, 1, b)) / points;
  }
  x = Mixed(x, n, 1, 1, b);
  x = Transform(Columns(x, 0, n / 2), last, 1, b);
  x = Reshape(
      x, {Product(absl::MakeConstSpan(shape.dims()).first(last)) * (n / 2), 1});
  return Reshape(Concatenate({Real(x) / points, Imag(x) / points}, 1), shape);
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

  if (kind == "RFFT") x = TransformReal(x, n, b);
  for (int axis = result.rank() - static_cast<int>(lengths.size()); axis < last;
       ++axis)
    x = Transform(x, axis, sign, b);
  if (kind == "IRFFT") {
    std::vector<Index> sizes = result.dims();
    sizes.back() = n;
    return Reshape(TransformToReal(x, Shape(std::move(sizes)), points, b),
                   result.shape);
  }
  if (kind != "RFFT") x = Transform(x, last, sign, b);
  if (sign < 0) return x;
  const Value real = Real(x) / points;
  return Complex(real, Imag(x) / points);
}

}  // namespace graft
