// Factorisations and solves that are large enough to be cut into tiles. The
// interpreter would be slow on them, so they are judged by their residuals.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Number = std::complex<double>;
using Vector = std::vector<Number>;
using Entries = std::function<Number(int64_t, int64_t)>;

double EpsilonOf(ElementType element) {
  return RealPartOf(element) == kF32 ? 0x1p-23 : 0x1p-52;
}

// The last matrix of a batch.
Entries EntriesOf(const Tensor& batch) {
  const int64_t columns = batch.dims().back();
  const int64_t first = batch.size() - batch.dims().end()[-2] * columns;
  const bool is_complex = IsComplex(batch.element());
  return [=](int64_t i, int64_t j) {
    const int64_t at = first + i * columns + j;
    return Number(batch.GetReal(at), is_complex ? batch.GetImag(at) : 0);
  };
}

Entries AdjointOf(const Entries& a) {
  return [=](int64_t i, int64_t j) { return std::conj(a(j, i)); };
}

Vector Times(const Entries& a, int64_t rows, const Vector& x) {
  Vector product(rows);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < std::ssize(x); ++j) product[i] += a(i, j) * x[j];
  }
  return product;
}

Vector ColumnOf(const Entries& a, int64_t rows, int64_t column) {
  Vector entries(rows);
  for (int64_t i = 0; i < rows; ++i) entries[i] = a(i, column);
  return entries;
}

Vector Probe(int64_t size) {
  return ColumnOf(EntriesOf(RandomTensor(kC128, {size, 1}, 7, -1, 1)), size, 0);
}

// The root mean square of x - y, or of x.
double Distance(const Vector& x, const Vector& y = {}) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i)
    sum += std::norm(x[i] - (y.empty() ? 0 : y[i]));
  return std::sqrt(sum / static_cast<double>(x.size()));
}

// Gaussian kernels of norm 1, with a condition number of 1 / (1000 epsilon).
Tensor NearlySingular(ElementType element, int64_t batch, int64_t order) {
  Tensor a = RandomTensor(element, {batch, order, order}, 0);
  for (int64_t at = 0; at < a.size(); ++at) {
    const auto gap = static_cast<double>(at / order % order - at % order);
    // The floor keeps subnormals away, which are slow.
    const double size = std::exp(-std::min(gap * gap / 1e4, 40.0)) / 178;
    const Number entry = std::polar(size, IsComplex(element) ? gap : 0);
    a.SetReal(at, entry.real() + (gap == 0 ? 1000 * EpsilonOf(element) : 0),
              entry.imag());
  }
  return a;
}

class LargeSolvesTest : public BackendTest {
 protected:
  // Compiles for any sizes. No number of threads may change a bit.
  static std::vector<Tensor> Results(const std::vector<Tensor>& inputs,
                                     const std::vector<std::string>& shapes,
                                     const ProgramBody& body) {
    std::vector<std::string> types;
    types.reserve(shapes.size());
    for (const std::string& shape : shapes)
      types.push_back(absl::StrCat(NameOf(inputs[0].element()), shape));
    const auto run = [&](int threads) {
      return Call(CompileProgram(types, body, {backend(), threads}).value(),
                  inputs)
          .value();
    };
    std::vector<Tensor> results = run(3);
    if (backend() == Backend::kCpu) {
      EXPECT_TRUE(run(1) == results);
    }
    return results;
  }

  static std::vector<Tensor> CholeskyFactors(const Tensor& a) {
    return Results({a}, {"[?, N, N]"}, [](Builder&, const Values& x) {
      return Values{Cholesky(x[0]), Cholesky(x[0], /*lower=*/false)};
    });
  }

  // No GPU needs tiles, and the emulator is slow.
  static int64_t Order(int64_t order) {
    return backend() == Backend::kCpu ? order : order / 16;
  }
};
GRAFT_TEST_ON_BACKENDS(LargeSolvesTest, Backend::kCpu, Backend::kCuda);

TEST_P(LargeSolvesTest, CholeskyIsBackwardStable) {
  const int64_t n = Order(257);
  for (const ElementType element : {kF32, kF64, kC64, kC128}) {
    const Tensor a = NearlySingular(element, IsComplex(element) ? 2 : 1, n);
    const std::vector<Tensor> factors = CholeskyFactors(a);
    const Vector x = Probe(n);
    for (const Entries& l :
         {EntriesOf(factors[0]), AdjointOf(EntriesOf(factors[1]))}) {
      EXPECT_LT(Distance(Times(l, n, Times(AdjointOf(l), n, x)),
                         Times(EntriesOf(a), n, x)),
                EpsilonOf(element))
          << NameOf(element);
    }
  }
}

TEST_P(LargeSolvesTest, AFailureInAnyTileSpoilsOnlyItsOwnFactor) {
  for (const auto& [element, order] : {std::pair{kF32, Order(300)},
                                       {kF32, 18},
                                       {kF64, 18},
                                       {kC128, Order(260)}}) {
    const int64_t n = order;
    Tensor a = NearlySingular(element, 4, n);
    const auto spoil = [&](int64_t matrix, int64_t i, int64_t j, double x) {
      a.SetReal((matrix * n + i) * n + j, x);
      a.SetReal((matrix * n + j) * n + i, x);
    };
    spoil(0, 0, 0, -1);
    spoil(1, n - 1, n - 1, -1);
    spoil(2, n / 2, 1, std::nan(""));
    const std::vector<Tensor> factors = CholeskyFactors(a);
    for (const int upper : {0, 1}) {
      int64_t wrong = 0;
      for (int64_t at = 0; at < a.size(); ++at) {
        const double x = factors[upper].GetReal(at);
        const int64_t below = at / n % n - at % n;
        const bool is_used = upper != 0 ? below <= 0 : below >= 0;
        wrong += (is_used ? std::isnan(x) == (at < 3 * n * n) : x == 0) ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0) << NameOf(element);
    }
  }
}

TEST_P(LargeSolvesTest, LuPivotsAndIsBackwardStable) {
  const auto random = [](ElementType element, int64_t m, int64_t n) {
    return RandomTensor(element, {1, Order(m), Order(n)}, 1, -0.01, 0.01);
  };
  for (const Tensor& a :
       {random(kF32, 320, 320), random(kF32, 450, 257), random(kF32, 270, 400),
        NearlySingular(kF32, 2, Order(300)), random(kC128, 321, 321)}) {
    const int64_t m = a.dims()[1];
    const int64_t n = a.dims()[2];
    const std::vector<Tensor> results =
        Results({a}, {"[?, M, N]"}, [](Builder&, const Values& x) {
          const LuFactors lu = Lu(x[0]);
          return Values{lu.lu,
                        LuPivotsToPermutation(lu.pivots, x[0].dims()[1])};
        });
    const Entries lu = EntriesOf(results[0]);
    const Entries l = [&](int64_t i, int64_t j) {
      if (i <= j) return Number(i == j ? 1 : 0);
      EXPECT_LT(std::abs(lu(i, j)), 1.42);
      return lu(i, j);
    };
    const Entries u = [&](int64_t i, int64_t j) {
      return i <= j ? lu(i, j) : 0;
    };
    const Entries permuted = [&, entries = EntriesOf(a)](int64_t i, int64_t j) {
      return entries(results[1].As<int32_t>().last(m)[i], j);
    };
    const Vector x = Probe(n);
    EXPECT_LT(Distance(Times(l, m, Times(u, std::min(m, n), x)),
                       Times(permuted, m, x)),
              8 * EpsilonOf(a.element()))
        << a.type().ToString();
  }
}

TEST_P(LargeSolvesTest, SolvesWithFewSidesAreBackwardStable) {
  const int64_t n = Order(800);
  for (const ElementType element : {kF32, kC128}) {
    const Tensor l = CholeskyFactors(NearlySingular(element, 1, n))[0];
    for (const int64_t sides : {1, 5}) {
      const Tensor b = RandomTensor(element, {1, n, sides}, 1);
      const std::vector<Tensor> x = Results(
          {l, b}, {"[1, N, N]", "[1, N, K]"}, [](Builder&, const Values& in) {
            return Values{
                TriangularSolve(in[0], in[1], {.lower = true}),
                TriangularSolve(
                    in[0], in[1],
                    {.lower = true, .transpose_a = SolveOptions::kAdjoint})};
          });
      for (const int adjoint : {0, 1}) {
        const Vector solution = ColumnOf(EntriesOf(x[adjoint]), n, sides - 1);
        const Entries a = adjoint != 0 ? AdjointOf(EntriesOf(l)) : EntriesOf(l);
        EXPECT_LT(Distance(Times(a, n, solution),
                           ColumnOf(EntriesOf(b), n, sides - 1)),
                  EpsilonOf(element) * Distance(solution))
            << NameOf(element) << " with " << sides;
      }
    }
  }
}

}  // namespace
}  // namespace graft
