// Compiled products, convolutions, factorisations and transforms against the
// interpreter, whose own meaning tests/ir/linear_algebra_ops_test.cc pins down.

#include "graft/ir/linear_algebra.h"

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

class LinearAlgebraTest : public BackendTest {
 protected:
  static void ExpectSameResults(const Module& module,
                                const Executable& compiled,
                                const std::vector<Tensor>& inputs,
                                double tolerance) {
    ASSERT_OK_AND_ASSIGN(const auto expected, Interpret(module, inputs));
    ASSERT_OK_AND_ASSIGN(const auto actual, Call(compiled, inputs));
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i], tolerance))
          << "output " << i;
  }

  // Compiles once, and runs on random inputs with each of `sizes` for N.
  static void Compare(const std::vector<std::string>& types,
                      const ProgramBody& body, double tolerance,
                      const std::vector<int64_t>& sizes = {0}) {
    ASSERT_OK_AND_ASSIGN(const Module module, BuildProgram(types, body));
    ASSERT_OK_AND_ASSIGN(const Executable compiled,
                         CompileProgram(types, body, options()));
    for (const int64_t n : sizes) {
      SCOPED_TRACE(absl::StrCat(types[0], " with N = ", n));
      std::vector<Tensor> inputs;
      for (const Value input : module.main().inputs()) {
        std::vector<int64_t> dims;
        for (const Index& dim : input.dims())
          dims.push_back(*dim.Evaluate({{"N", n}}));
        inputs.push_back(
            RandomTensor(input.element(), dims, inputs.size(), -1, 1));
      }
      ExpectSameResults(module, compiled, inputs, tolerance);
    }
  }
};
GRAFT_TEST_ON_BACKENDS(LinearAlgebraTest, Backend::kCpu, Backend::kCuda);

TEST_P(LinearAlgebraTest, ProductsOfEveryTypeSmallAndLarge) {
  const std::pair<std::string, double> kTypes[] = {
      {"bool", 0},    {"i8", 0},      {"u64", 0},
      {"f16", 1e-3},  {"bf16", 1e-2}, {"f32", 1e-5},
      {"f64", 1e-13}, {"c64", 1e-5},  {"c128", 1e-13}};
  for (const auto& [type, tolerance] : kTypes) {
    Compare(
        {type + "[2, 19, 21]", type + "[2, 21, 23]", type + "[21]"},
        [](Builder&, const Values& x) {
          return Values{MatMul(x[0], x[1]), MatMul(x[0], x[2])};
        },
        tolerance);
  }
}

TEST_P(LinearAlgebraTest, ProductsOfMixedTypes) {
  Compare(
      {"i8[5, 40]", "u8[40, 3]", "bf16[20, 40]", "f16[40, 20]"},
      [](Builder&, const Values& x) {
        const DotAxes rows = {.contracting = {1}};
        const DotAxes columns = {.contracting = {0}};
        return Values{DotGeneral(x[0], x[1], rows, columns, kI32),
                      DotGeneral(x[2], x[3], rows, columns, kF32),
                      DotGeneral(x[2], x[3], rows, columns, kC128)};
      },
      1e-5);
}

TEST_P(LinearAlgebraTest, LibraryProductsInEveryLayoutAndAtAnySize) {
  Compare({"f32[N, 3, 20]", "f32[17, 3, N]", "f32[20, 18]"},
          [](Builder&, const Values& x) {
            const Value shared = BroadcastTo(x[2], Shape({3, 20, 18}));
            return Values{DotGeneral(x[0], x[1], {{1}, {0}}, {{1}, {2}}),
                          DotGeneral(x[1], x[0], {{1}, {2}}, {{1}, {0}}),
                          DotGeneral(x[0], x[0], {{1}, {2}}, {{1}, {2}}),
                          DotGeneral(x[0], x[1], {{}, {1, 0}}, {{}, {1, 2}}),
                          Transpose(MatMul(x[0], x[2]), {2, 0, 1}),
                          MatMul(Transpose(x[0], {1, 0, 2}), shared)};
          },
          1e-5, {0, 1, 2, 37});
}

TEST_P(LinearAlgebraTest, SkinnyProductsWithEpilogues) {
  Compare({"f32[N, 130]", "f32[130, 10]", "f32[10]", "f32[8, N]"},
          [](Builder&, const Values& x) {
            return Values{Tanh(MatMul(x[0], x[1]) + x[2]),
                          Maximum(MatMul(x[3], x[0]), 0)};
          },
          1e-5, {0, 1, 70});
}

// In their own type, these sums would stop growing at 256 and at 2,048.
TEST_P(LinearAlgebraTest, HalvesAreSummedInF32) {
  for (const ElementType half : {kF16, kBF16}) {
    const Tensor ones =
        MakeTensor(half, {9, 4096}, std::vector<double>(9 << 12, 1));
    const auto body = [](Builder&, const Values& x) {
      const DotAxes rows = {.contracting = {1}};
      return Values{DotGeneral(x[0], x[0], rows, rows),
                    DotGeneral(x[0], x[0], rows, rows, kF32)};
    };
    ASSERT_OK_AND_ASSIGN(const auto sums, RunProgram({ones}, body, options()));
    const std::vector<double> expected(81, 4096);
    EXPECT_TRUE(TensorsMatch(sums[0], MakeTensor(half, {9, 9}, expected)));
    EXPECT_TRUE(TensorsMatch(sums[1], MakeTensor(kF32, {9, 9}, expected)));
  }
}

TEST_P(LinearAlgebraTest, ProductsThatThreadsShare) {
  Compare(
      {"f32[131, 70]", "f32[70, 67]"},
      [](Builder&, const Values& x) {
        return Values{MatMul(x[0], x[1]),
                      DotGeneral(x[1], x[0], {{}, {0}}, {{}, {1}})};
      },
      1e-5);
}

TEST_P(LinearAlgebraTest, ManyTinyProducts) {
  Compare({"f32[N, 2, 2]", "f32[N, 2, 2]"},
          [](Builder&, const Values& x) { return Values{MatMul(x[0], x[1])}; },
          1e-6, {70'000});
}

TEST_P(LinearAlgebraTest, ConvolutionsWithEveryKindOfWindow) {
  Compare({"f32[2, N, 5, 4]", "f32[3, 2, 4, 12]", "f32[3, 3, 1, 8]"},
          [](Builder&, const Values& x) {
            return Values{Conv(x[0], x[1], {.padding = {1, 1, 0, 1}}),
                          Conv(x[0], x[1],
                               {.strides = {2, 1},
                                .padding = {-1, 3, 2, 0},
                                .input_dilation = {2, 3},
                                .kernel_dilation = {1, 2},
                                .reversal = {1, 0}}),
                          Conv(x[0], x[2],
                               {.padding = {1, 1, 1, 1}, .feature_groups = 4}),
                          Conv(x[0], x[1], {.batch_groups = 2})};
          },
          1e-5, {0, 1, 6});
}

TEST_P(LinearAlgebraTest, ConvolutionsInOtherLayouts) {
  Compare({"f64[N, 8, 11]", "f64[24, 4, 3]", "i8[7, 3, 4]", "i8[3, 2, 5]"},
          [](Builder&, const Values& x) {
            const ConvLayout channels_first = {0, 1, {2}};
            return Values{Conv(x[0], x[1],
                               {channels_first,
                                channels_first,
                                {2, 0, {1}},
                                {2},
                                {2, 1},
                                {},
                                {},
                                {},
                                2}),
                          Conv(x[2], x[3],
                               {.input = {2, 1, {0}},
                                .kernel = {2, 0, {1}},
                                .output = {1, 2, {0}},
                                .result = kI32})};
          },
          1e-13, {1, 3});
}

// Complex windows are stored on every target. These take two parts, which
// overlap or leave a gap.
TEST_P(LinearAlgebraTest, LargeWindowsGoInParts) {
  if (backend() == Backend::kCuda && ActiveEmulator() != nullptr)
    GTEST_SKIP() << "too slow to emulate";
  Compare({"c64[1, N, 32]", "c64[33, 32, 3]"},
          [](Builder&, const Values& x) {
            return Values{Conv(x[0], x[1], {.padding = {16, 16}})};
          },
          1e-4, {0, 4101});
  Compare(
      {"c64[32, 4133, 1]", "c64[4101, 1, 3]"},
      [](Builder&, const Values& x) { return Values{Conv(x[0], x[1])}; }, 1e-4);
}

// JAX's layouts for the gradients of a strided convolution, at any batch size.
TEST_P(LinearAlgebraTest, GradientsOfAConvolution) {
  Compare({"f32[N, 7, 6, 5]", "f32[3, 3, 5, 18]", "f32[N, 4, 3, 18]"},
          [](Builder&, const Values& x) {
            const ConvLayout channels_last = {0, 3, {1, 2}};
            return Values{Conv(x[2], x[1],
                               {.input = channels_last,
                                .kernel = {2, 3, {0, 1}},
                                .output = channels_last,
                                .padding = {1, 1, 2, 1},
                                .input_dilation = {2, 2},
                                .reversal = {1, 1}}),
                          Conv(x[0], x[2],
                               {.input = {3, 0, {1, 2}},
                                .kernel = {3, 0, {1, 2}},
                                .output = {2, 3, {0, 1}},
                                .padding = {1, 1, 0, 1},
                                .kernel_dilation = {2, 2}})};
          },
          1e-5, {0, 3});
}

// Either triangle is that of a well-conditioned, positive definite matrix.
Value Definite(Builder& b, Value x) {
  const Type places = x.type().WithElement(kI32);
  const Value row = b.Iota(places, x.rank() - 2);
  const Value diagonal =
      Convert(b.IndexValue(2 * x.dims().back()), x.element());
  return Select(Eq(row, b.Iota(places, x.rank() - 1)), diagonal, x);
}

Values Factor(Builder& b, const Values& x) {
  const Value a = Definite(b, x[0]);
  const LuFactors lu = Lu(x[0]);
  return {Cholesky(a), Cholesky(a, /*lower=*/false), lu.lu, lu.pivots,
          LuPivotsToPermutation(lu.pivots, x[0].dims().back())};
}

TEST_P(LinearAlgebraTest, SmallFactorisationsOfAnyBatch) {
  Compare({"f32[N, 1, 1]"}, Factor, 1e-5, {3});
  Compare({"f32[N, 4, 4]"}, Factor, 1e-5, {0, 1, 37});
  Compare({"c128[2, N, 3, 3]"}, Factor, 1e-13, {5});
  Compare({"f16[3, 3]"}, Factor, 1e-3);
}

TEST_P(LinearAlgebraTest, FactorisationsOfAnyOrder) {
  Compare({"f32[3, N, N]"}, Factor, 1e-4, {0, 1, 21});
  Compare({"f64[N, N]"}, Factor, 1e-12, {2, 40});
  Compare({"c64[N, N]"}, Factor, 1e-4, {9});
  Compare({"c128[2, N, N]"}, Factor, 1e-12, {9});
  Compare({"bf16[N, N]"}, Factor, 1e-2, {5});
}

TEST_P(LinearAlgebraTest, LuOfOblongMatrices) {
  Compare({"f64[2, 5, 3]", "f64[2, 2, 4]", "f64[3, N, 7]"},
          [](Builder&, const Values& x) {
            Values results;
            for (const Value a : x) {
              const LuFactors lu = Lu(a);
              results.insert(results.end(),
                             {lu.lu, lu.pivots,
                              LuPivotsToPermutation(lu.pivots, a.dims()[1])});
            }
            return results;
          },
          1e-13, {4, 11});
}

TEST_P(LinearAlgebraTest, OneBadMatrixSpoilsNoOther) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Tensor definite = MakeTensor(
      kF32, {5, 2, 2}, {4,   nan, 2,      5, /**/ 1, 0, 2,      1, /**/ 1, 0,
                        nan, 1,   /**/ 1, 0, 1,      1, /**/ 9, 0, 3,      2});
  const Tensor singular = MakeTensor(
      kF32, {3, 2, 2}, {1, 2, 2, 4, /**/ 0, 1, 0, 3, /**/ 1, 3, 4, 4});
  const auto body = [](Builder&, const Values& x) {
    const LuFactors lu = Lu(x[1]);
    return Values{Cholesky(x[0]), lu.lu, lu.pivots};
  };
  for (const char* type : {"f32[?, 2, 2]", "f32[?, N, N]"}) {
    ASSERT_OK_AND_ASSIGN(const Module module, BuildProgram({type, type}, body));
    ASSERT_OK_AND_ASSIGN(const Executable compiled,
                         CompileProgram({type, type}, body, options()));
    // A repeated call may take another path.
    for (int call = 0; call < 3; ++call)
      ExpectSameResults(module, compiled, {definite, singular}, 1e-6);
  }
}

TEST_P(LinearAlgebraTest, ASmallLuDividesBySubnormals) {
  const Tensor a = MakeTensor(kF32, {2, 2}, {0x1p-140, 1, 0x1p-141, 1});
  const auto body = [](Builder&, const Values& x) {
    return Values{Lu(x[0]).lu};
  };
  ASSERT_OK_AND_ASSIGN(const auto lu, RunProgram({a}, body, options()));
  EXPECT_TRUE(
      TensorsMatch(lu[0], MakeTensor(kF32, {2, 2}, {0x1p-140, 1, 0.5, 0.5})));
}

// The residual is small however ill conditioned the Hilbert matrix is.
TEST_P(LinearAlgebraTest, SolvesAreBackwardStable) {
  for (const int64_t order : {7, 30}) {
    const auto body = [&](Builder& b, const Values& x) {
      const Type type = Type::Ranked(kF64, {order, order});
      const Value row = b.Iota(type, 0);
      const Value a = 1 / (row + b.Iota(type, 1) + 1);
      const Value solution = Solve(a, x[0]);
      const Value residual = Max(Abs(MatMul(a, solution) - x[0]), {0, 1});
      return Values{residual / Max(Abs(solution), {0, 1})};
    };
    ASSERT_OK_AND_ASSIGN(
        const auto results,
        RunProgram({RandomTensor(kF64, {order, 3}, 1)}, body, options()));
    EXPECT_LT(results[0].GetReal(0), 1e-15);
  }
}

TEST_P(LinearAlgebraTest, TransformsOfSmoothAndPrimeLengths) {
  for (const int64_t n : {1, 96, 77, 67, 272}) {
    Compare({absl::StrCat("c128[N, ", n, "]")},
            [&](Builder&, const Values& x) {
              return Values{
                  Fft(x[0], n % 2 == 0 ? FftType::kFft : FftType::kIfft, {n})};
            },
            1e-13, {0, 3});
  }
}

TEST_P(LinearAlgebraTest, RealTransformsOfEvenLengths) {
  for (const int64_t n : {2, 72}) {
    Compare(
        {absl::StrCat("f32[3, ", n, "]"), absl::StrCat("c64[", n / 2 + 1, "]")},
        [&](Builder&, const Values& x) {
          return Values{Fft(x[0], FftType::kRfft, {n}),
                        Fft(x[1], FftType::kIrfft, {n})};
        },
        1e-5);
  }
}

TEST_P(LinearAlgebraTest, RealTransformsOfSeveralAxes) {
  Compare({"f32[N, 3, 4, 5]", "c64[N, 3, 4]"},
          [](Builder&, const Values& x) {
            return Values{Fft(x[0], FftType::kRfft, {3, 4, 5}),
                          Fft(x[1], FftType::kIrfft, {3, 6}),
                          Fft(x[1], FftType::kIrfft, {7})};
          },
          1e-5, {2});
}

}  // namespace
}  // namespace graft
