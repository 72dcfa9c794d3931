#include "tests/support/solve_cases.h"

#include <cmath>
#include <complex>

#include "tests/support/testing.h"

namespace graft {
namespace {

using Number = std::complex<double>;

// A tensor with only one matrix gives that for any batch.
Number EntryOf(const Tensor& t, int64_t batch, int64_t row, int64_t column) {
  const int64_t rows = t.dims()[t.rank() - 2];
  const int64_t i =
      ((batch * rows + row) * t.dims().back() + column) % t.size();
  return {t.GetReal(i), t.GetImag(i)};
}

bool IsUsed(const SolveOptions& options, int64_t row, int64_t column) {
  if (row == column) return !options.unit_diagonal;
  return options.lower == (row > column);
}

// An entry of op(a).
Number Coefficient(const SolveCase& c, int64_t batch, int64_t i, int64_t j) {
  if (c.options.transpose_a != SolveOptions::kNoTranspose) std::swap(i, j);
  if (!IsUsed(c.options, i, j)) return i == j ? 1 : 0;
  const Number a = EntryOf(c.a, batch, i, j);
  return c.options.transpose_a == SolveOptions::kAdjoint ? std::conj(a) : a;
}

// Substitution is backward stable: the residual is within about `order`
// roundings of |a| |x|. Complex arithmetic takes a few more.
double Tolerance(ElementType element, int64_t order) {
  const double unit =
      RealPartOf(element) == ElementType::kF64 ? 0x1p-53 : 0x1p-24;
  const double narrowing = element == ElementType::kF16    ? 0x1p-11
                           : element == ElementType::kBF16 ? 0x1p-8
                                                           : 0;
  return 2 * static_cast<double>(order + 4) * unit + 2 * narrowing;
}

}  // namespace

std::string SolveCase::ToString() const {
  constexpr const char* kTranspositions[] = {"", " transpose", " adjoint"};
  return absl::StrCat(NameOf(element), options.left_side ? " left" : " right",
                      options.lower ? " lower" : " upper",
                      options.unit_diagonal ? " unit" : "",
                      kTranspositions[options.transpose_a]);
}

testing::AssertionResult SolveCase::IsSolvedBy(const Tensor& x) const {
  if (x.type() != b.type()) {
    return testing::AssertionFailure()
           << ToString() << ": the solution is " << x.type().ToString();
  }
  const int64_t order = a.dims().back();
  const int64_t m = b.dims()[b.rank() - 2];
  const int64_t n = b.dims().back();
  for (int64_t position = 0; position < b.size(); ++position) {
    const int64_t batch = position / (m * n);
    const int64_t i = position / n % m;
    const int64_t j = position % n;
    Number residual = EntryOf(b, batch, i, j);
    double scale = 0;
    for (int64_t k = 0; k < order; ++k) {
      const Number term =
          options.left_side
              ? Coefficient(*this, batch, i, k) * EntryOf(x, batch, k, j)
              : EntryOf(x, batch, i, k) * Coefficient(*this, batch, k, j);
      residual -= term;
      scale += std::abs(term);
    }
    if (!std::isfinite(scale) ||
        std::abs(residual) > Tolerance(element, order) * scale) {
      return testing::AssertionFailure()
             << ToString() << ": the residual at (" << i << ", " << j
             << ") of matrix " << batch << " is " << std::abs(residual);
    }
  }
  return testing::AssertionSuccess();
}

SolveCase MakeSolveCase(ElementType element, const SolveOptions& options,
                        const std::vector<int64_t>& batch, int64_t order,
                        int64_t sides) {
  const auto random = [&](int64_t rows, int64_t columns, uint64_t seed) {
    std::vector<int64_t> dims = batch;
    dims.insert(dims.end(), {rows, columns});
    return RandomTensor(element, dims, seed, -1, 1);
  };
  Tensor a = random(order, order, 1);
  for (int64_t i = 0; i < a.size(); ++i) {
    const int64_t row = i / order % order;
    const int64_t column = i % order;
    Number entry(a.GetReal(i), a.GetImag(i));
    entry = row == column ? entry + 2.0 : entry / static_cast<double>(order);
    if (!IsUsed(options, row, column)) entry = {NAN, NAN};
    a.SetReal(i, entry.real(), entry.imag());
  }
  return {
      element, options, a,
      options.left_side ? random(order, sides, 2) : random(sides, order, 2)};
}

std::vector<SolveOptions> AllSolveOptions() {
  std::vector<SolveOptions> kinds(24);
  for (int i = 0; i < 24; ++i) {
    kinds[i] = {(i & 1) != 0, (i & 2) != 0, (i & 4) != 0,
                static_cast<SolveOptions::Transposition>(i / 8)};
  }
  return kinds;
}

std::vector<SolveCase> AllSolveCases(const std::vector<int64_t>& batch,
                                     int64_t order, int64_t sides) {
  using enum ElementType;
  std::vector<SolveCase> cases;
  for (ElementType element : {kF32, kF64, kC64, kC128}) {
    for (const SolveOptions& options : AllSolveOptions()) {
      cases.push_back(MakeSolveCase(element, options, batch, order, sides));
    }
  }
  return cases;
}

absl::StatusOr<Module> SolveProgram(const SolveCase& solve) {
  Builder builder;
  const Value a = builder.Input("a", solve.a.type());
  const Value b = builder.Input("b", solve.b.type());
  builder.Output("x", TriangularSolve(a, b, solve.options));
  return std::move(builder).Finish();
}

}  // namespace graft
