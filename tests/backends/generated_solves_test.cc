// Each form of the generated solves and factorisations, by its residuals.

#include <cmath>
#include <complex>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/emit.h"
#include "graft/ir/linear_algebra.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/solve_cases.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Number = std::complex<double>;

Number Entry(const Tensor& t, int64_t matrix, int64_t i, int64_t j) {
  const int64_t at = (matrix * t.dims()[1] + i) * t.dims()[2] + j;
  return {t.GetReal(at), t.GetImag(at)};
}

void SetEntry(Tensor& t, int64_t matrix, int64_t i, int64_t j, Number x) {
  t.SetReal((matrix * t.dims()[1] + i) * t.dims()[2] + j, x.real(), x.imag());
}

double UnitOf(ElementType element) {
  return RealPartOf(element) == kF64 ? 0x1p-53 : 0x1p-24;
}

// The residual of a stable factorisation is within `terms` roundings of the sum
// of the terms' magnitudes, however ill conditioned the matrix is.
bool IsSumOf(Number entry, int64_t terms, ElementType element,
             absl::FunctionRef<Number(int64_t)> term) {
  double scale = 0;
  for (int64_t k = 0; k < terms; ++k) {
    entry -= term(k);
    scale += std::abs(term(k));
  }
  return std::abs(entry) <=
         2 * static_cast<double>(terms + 4) * UnitOf(element) * scale;
}

// Scaled Hilbert matrices, shifted just enough to stay definite when rounded.
Tensor NearlySingular(ElementType element, int64_t batch, int64_t order) {
  Tensor a = Tensor::Zeros(element, {batch, order, order}).value();
  for (int64_t at = 0; at < a.size(); ++at) {
    const std::div_t place = std::div(static_cast<int>(at % (order * order)),
                                      static_cast<int>(order));
    const int64_t matrix = at / (order * order);
    const double size = 1.0 / (place.quot + place.rem + 1) +
                        (place.quot == place.rem ? 64 * UnitOf(element) : 0);
    const Number x =
        std::polar(size * static_cast<double>(matrix + 1),
                   IsComplex(element) ? place.quot - place.rem : 0.0);
    a.SetReal(at, x.real(), x.imag());
  }
  return a;
}

struct Factored {
  ElementType element;
  int64_t batch;  // Symbolic if it is over 4.
  int64_t rows;
  int64_t columns = rows;

  std::string type() const {
    return absl::StrCat(NameOf(element), "[",
                        batch > 4 ? "N" : absl::StrCat(batch), ", ", rows, ", ",
                        columns, "]");
  }
};

class GeneratedSolvesTest : public BackendTest {
 protected:
  static absl::StatusOr<std::vector<Tensor>> Factor(const Factored& form,
                                                    const Tensor& a,
                                                    const ProgramBody& body) {
    GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                           CompileProgram({form.type()}, body, options()));
    return Call(executable, {a});
  }
};
GRAFT_TEST_ON_BACKENDS(GeneratedSolvesTest, Backend::kCpu, Backend::kCuda);

TEST_P(GeneratedSolvesTest, SubstitutionIsBackwardStable) {
  constexpr struct {
    ElementType element;
    int kind;  // Of AllSolveOptions.
    int64_t batch, order, sides;
  } kForms[] = {{kF32, 3, 19, 6, 1},  {kF32, 8, 19, 14, 2},
                {kF32, 1, 2, 21, 35}, {kF64, 11, 3, 43, 1},
                {kF64, 2, 2, 24, 17}, {kC64, 17, 2, 34, 1},
                {kC128, 20, 2, 10, 9}};
  for (const auto& form : kForms) {
    SolveCase solve = MakeSolveCase(form.element, AllSolveOptions()[form.kind],
                                    {form.batch}, form.order, form.sides);
    // The condition number now grows exponentially with the order.
    for (int64_t at = 0; at < solve.a.size(); ++at) {
      const bool is_diagonal = at / form.order % form.order == at % form.order;
      const double scale = is_diagonal ? 0.1 : static_cast<double>(form.order);
      solve.a.SetReal(at, solve.a.GetReal(at) * scale,
                      solve.a.GetImag(at) * scale);
    }
    ASSERT_OK_AND_ASSIGN(Module module, SolveProgram(solve));
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         Compile(std::move(module), options()));
    ASSERT_OK_AND_ASSIGN(const auto x, Call(executable, {solve.a, solve.b}));
    EXPECT_TRUE(solve.IsSolvedBy(x[0])) << "order " << form.order;
  }
}

// Matrix 1 is indefinite, and only its last step can tell.
TEST_P(GeneratedSolvesTest, CholeskyIsBackwardStableBesideAnIndefiniteMatrix) {
  for (const Factored& form : {Factored{kF32, 19, 5}, Factored{kF32, 19, 21},
                               Factored{kF64, 2, 37}, Factored{kC64, 9, 13}}) {
    SCOPED_TRACE(form.type());
    const int64_t n = form.rows;
    const bool is_lower = form.element != kC64;
    Tensor a = NearlySingular(form.element, form.batch, n);
    SetEntry(a, 1, n - 1, n - 1, 0);
    ASSERT_OK_AND_ASSIGN(const auto results,
                         Factor(form, a, [&](Builder&, const Values& x) {
                           return Values{Cholesky(x[0], is_lower)};
                         }));
    for (int64_t at = 0; at < a.size(); ++at) {
      const int64_t m = at / (n * n);
      const int64_t i = at / n % n;
      const int64_t j = at % n;
      const auto l = [&](int64_t row, int64_t column) {
        return is_lower ? Entry(results[0], m, row, column)
                        : std::conj(Entry(results[0], m, column, row));
      };
      const auto term = [&](int64_t k) { return l(i, k) * std::conj(l(j, k)); };
      ASSERT_TRUE(j > i ? l(i, j) == 0.0
                  : m == 1
                      ? std::isnan(l(i, j).real())
                      : IsSumOf(Entry(a, m, i, j), j + 1, a.element(), term))
          << "matrix " << m << " at " << i << ", " << j;
    }
  }
}

// Matrix 0 is nearly singular, 1 has a column of zeros, and 2 holds a NaN.
TEST_P(GeneratedSolvesTest, LuIsBackwardStableBesideBadMatrices) {
  for (const Factored& form :
       {Factored{kF32, 19, 4}, Factored{kF32, 19, 18},
        Factored{kF64, 3, 13, 19}, Factored{kC128, 5, 11, 7}}) {
    SCOPED_TRACE(form.type());
    const int64_t steps = std::min(form.rows, form.columns);
    Tensor a =
        RandomTensor(form.element, {form.batch, form.rows, form.columns}, 1);
    for (int64_t i = 0; i < form.rows; ++i) {
      for (int64_t j = 0; j < form.columns; ++j)
        SetEntry(a, 0, i, j, 1 / static_cast<double>(form.rows - i + j));
      SetEntry(a, 1, i, 2, 0);
    }
    SetEntry(a, 2, 1, 1, NAN);
    ASSERT_OK_AND_ASSIGN(const auto results,
                         Factor(form, a, [](Builder&, const Values& x) {
                           const LuFactors factors = Lu(x[0]);
                           return Values{factors.lu, factors.pivots};
                         }));
    const Tensor& lu = results[0];
    EXPECT_EQ(Entry(lu, 1, 2, 2), 0.0);
    EXPECT_TRUE(std::isnan(Entry(lu, 2, steps - 1, steps - 1).real()) ||
                form.rows > form.columns);
    for (int64_t m = 0; m < form.batch; m += m == 1 ? 2 : 1) {
      std::vector<int64_t> origin(form.rows);
      std::iota(origin.begin(), origin.end(), 0);
      for (int64_t k = 0; k < steps; ++k) {
        std::swap(origin[k], origin.at(static_cast<size_t>(
                                 results[1].GetInteger(m * steps + k))));
      }
      for (int64_t at = 0; at < form.rows * form.columns; ++at) {
        const int64_t i = at / form.columns;
        const int64_t j = at % form.columns;
        const auto term = [&](int64_t k) {
          return (k == i ? 1 : Entry(lu, m, i, k)) * Entry(lu, m, k, j);
        };
        // Pivoting keeps L small.
        ASSERT_TRUE(j >= i || std::abs(Entry(lu, m, i, j)) < 1.5);
        ASSERT_TRUE(IsSumOf(Entry(a, m, origin[i], j), std::min(i, j) + 1,
                            a.element(), term))
            << "matrix " << m << " at " << i << ", " << j;
      }
    }
  }
}

// A solve and both factorisations of a large batch.
absl::StatusOr<std::string> SourceOfSolves(Backend target,
                                           absl::string_view type, int order,
                                           int sides) {
  const auto batch = [&](int columns) {
    return absl::StrCat(type, "[4096, ", order, ", ", columns, "]");
  };
  GRAFT_ASSIGN_OR_RETURN(
      Module module,
      BuildProgram({batch(order), batch(sides)}, [](Builder&, const Values& x) {
        const LuFactors factors = Lu(x[0]);
        return Values{TriangularSolve(x[0], x[1]), Cholesky(x[0]), factors.lu,
                      factors.pivots};
      }));
  return Emit(std::move(module), {.target = target});
}

TEST(GeneratedSolvesSourceTest, TheCpuNeverGathersABatch) {
  ASSERT_OK_AND_ASSIGN(const std::string source,
                       SourceOfSolves(Backend::kCpu, "f32", 24, 32));
  const std::string kernels = source.substr(source.find("kernel0"));
  EXPECT_TRUE(absl::StrContains(kernels, "Sqrt(") &&
              absl::StrContains(kernels, "LoadVector<kLocal"));
  EXPECT_FALSE(absl::StrContains(kernels, "*(a"));
  EXPECT_FALSE(absl::StrContains(kernels, "Generate<"));
}

class CudaSolvesTest : public CudaTest {};

TEST_F(CudaSolvesTest, NoFormSpills) {
  constexpr struct {
    const char* type;
    int order, sides;
  } kForms[] = {{"f64", 8, 1},
                {"c128", 6, 8},
                {"f32", 20, 64},
                {"f64", 64, 1},
                {"c128", 12, 9}};
  for (const auto& form : kForms) {
    SCOPED_TRACE(absl::StrCat(form.type, " of order ", form.order));
    ASSERT_OK_AND_ASSIGN(
        const std::string source,
        SourceOfSolves(Backend::kCuda, form.type, form.order, form.sides));
    ASSERT_OK_AND_ASSIGN(const auto kernels,
                         CudaKernelResources(source, "sm_90"));
    EXPECT_EQ(kernels.size(), 3);
    for (const KernelResources& kernel : kernels)
      EXPECT_EQ(kernel.spill_bytes + kernel.stack_bytes, 0) << kernel.name;
  }
}

class EmulatedSolvesTest : public EmulatorTest {};

TEST_F(EmulatedSolvesTest, AGroupsAccessesAreCoalescedAndFreeOfConflicts) {
  const auto body = [](Builder&, const Values& x) {
    return Values{Cholesky(x[0])};
  };
  emulator().StartCounting();
  ASSERT_OK(RunProgram({NearlySingular(kF32, 5, 32)}, body,
                       {.backend = Backend::kCuda}));
  const EmulatorCounts counts = emulator().StopCounting();
  ASSERT_EQ(counts.runs.size(), 1);
  EXPECT_EQ(counts.runs[0].sectors, counts.runs[0].least_sectors);
  EXPECT_EQ(counts.runs[0].bank_conflicts, 0);
}

}  // namespace
}  // namespace graft
