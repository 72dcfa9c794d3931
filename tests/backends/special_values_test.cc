// NaN, infinities, signed zeros and integer limits, in each form of the ops
// whose results mix many elements. Rounding hides nothing here: a value that is
// not finite must reach each result that depends on it, and change no other.

#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/expand_composites.h"
#include "graft/rewrite/target.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Ints = std::vector<int64_t>;
// Of an element's coordinates.
using Region = std::function<bool(const Ints& at)>;

int64_t OffsetOf(const Tensor& x, const Ints& at) {
  int64_t offset = 0;
  for (int d = 0; d < x.rank(); ++d) offset = offset * x.dims()[d] + at[d];
  return offset;
}

Ints CoordinatesOf(const Tensor& x, int64_t offset) {
  Ints at = x.dims();
  for (int d = x.rank() - 1; d >= 0; --d) {
    at[d] = offset % x.dims()[d];
    offset /= x.dims()[d];
  }
  return at;
}

Tensor Filled(ElementType element, const Ints& dims, double value) {
  Tensor x = *Tensor::Allocate(element, dims);
  for (int64_t i = 0; i < x.size(); ++i) x.SetReal(i, value);
  return x;
}

// Five matrices. Each triangle is well conditioned and positive definite, and
// no rows need swapping.
Tensor Dominant(ElementType element, int64_t order) {
  Tensor a = RandomTensor(element, {5, order, order}, 1);
  for (int64_t i = 0; i < 5 * order; ++i)
    a.SetReal(i * order + i % order, 6.0 * static_cast<double>(order));
  return a;
}

class SpecialValuesTest : public BackendTest {
 protected:
  // The types are the inputs' own, unless given.
  void Prepare(Tensors inputs, const ProgramBody& body,
               std::vector<std::string> types = {}) {
    for (size_t i = types.size(); i < inputs.size(); ++i)
      types.push_back(inputs[i].type().ToString());
    inputs_ = std::move(inputs);
    ASSERT_OK_AND_ASSIGN(program_, CompileProgram(types, body, options()));
    ASSERT_OK_AND_ASSIGN(usual_, Call(*program_, inputs_));
  }

  // With NaN or an infinity in one element of an input, the results in `reach`
  // are not finite. The others are as they were, unless they are `unspecified`.
  void ExpectReach(int input, const Ints& at, int output, const Region& reach,
                   const Region& unspecified = nullptr) {
    for (const double value : {kNan, kInf, -kInf}) {
      Tensors inputs = inputs_;
      inputs[input] = *Tensor::CopyOf(inputs[input].view());
      inputs[input].SetReal(OffsetOf(inputs[input], at), value, value);
      ASSERT_OK_AND_ASSIGN(const Tensors results, Call(*program_, inputs));
      const Tensor& y = results[output];
      for (int64_t i = 0; i < y.size(); ++i) {
        const Ints place = CoordinatesOf(y, i);
        if (unspecified && unspecified(place)) continue;
        const bool is_right =
            reach(place) ? !std::isfinite(y.GetReal(i) + y.GetImag(i))
                         : y.GetReal(i) == usual_[output].GetReal(i) &&
                               y.GetImag(i) == usual_[output].GetImag(i);
        ASSERT_TRUE(is_right) << value << " in input " << input << " at "
                              << testing::PrintToString(at) << " gives "
                              << y.GetReal(i) << " in output " << output
                              << " at " << testing::PrintToString(place);
      }
    }
  }

  Tensors inputs_;
  absl::StatusOr<Executable> program_;
  Tensors usual_;
};
GRAFT_TEST_ON_ALL_BACKENDS(SpecialValuesTest);

// Of each pair of inputs.
Values Products(Builder&, const Values& x) {
  Values products;
  for (size_t i = 0; i < x.size(); i += 2)
    products.push_back(MatMul(x[i], x[i + 1]));
  return products;
}

// A sum, a narrow loop or tiles, and the library or tiles. No size fills a
// tile.
TEST_P(SpecialValuesTest, AProductSpoilsOneRowOrColumn) {
  struct Sizes {
    ElementType element;
    int64_t m, k, n;
  };
  const std::vector<Sizes> all = {{kF32, 3, 4, 2},
                                  {kF32, 5, 41, 37},
                                  {kBF16, 19, 21, 23},
                                  {kC64, 19, 21, 23}};
  Tensors inputs;
  for (const Sizes& of : all) {
    inputs.push_back(RandomTensor(of.element, {2, of.m, of.k}, 1));
    inputs.push_back(RandomTensor(of.element, {2, of.k, of.n}, 2));
  }
  ASSERT_NO_FATAL_FAILURE(Prepare(inputs, Products));
  for (int i = 0; i < std::ssize(all); ++i) {
    // In memory, these lie next to other matrices' elements.
    const Sizes& of = all[i];
    ExpectReach(2 * i, {1, 0, 0}, i,
                [](const Ints& at) { return at[0] == 1 && at[1] == 0; });
    ExpectReach(2 * i + 1, {0, of.k - 1, of.n - 1}, i, [&](const Ints& at) {
      return at[0] == 0 && at[2] == of.n - 1;
    });
  }

  // Zero times infinity is not skipped.
  for (int i = 0; i < std::ssize(all); ++i) {
    inputs[2 * i] = Filled(all[i].element, inputs[2 * i].dims(), 0);
    inputs[2 * i + 1] = Filled(all[i].element, inputs[2 * i + 1].dims(), kInf);
  }
  ASSERT_OK_AND_ASSIGN(Tensors results, Call(*program_, inputs));
  for (const Tensor& y : results) {
    for (const double real : ValuesOf(y)) ASSERT_TRUE(std::isnan(real));
  }

  // A sum starts from +0.
  for (int i = 0; i < std::ssize(all); ++i)
    inputs[2 * i + 1] = Filled(all[i].element, inputs[2 * i + 1].dims(), -1);
  ASSERT_OK_AND_ASSIGN(results, Call(*program_, inputs));
  for (const Tensor& y : results)
    EXPECT_TRUE(TensorsMatch(y, Filled(y.element(), y.dims(), 0)));
}

TEST_P(SpecialValuesTest, ASumOfOneProductIsNeverMinusZero) {
  const auto body = [](Builder&, const Values& x) {
    return Values{DotGeneral(x[0], x[1], {}, {}),
                  MatMul(Reshape(x[0], {2, 1}), Reshape(x[1], {1, 2}))};
  };
  ASSERT_NO_FATAL_FAILURE(Prepare(
      {MakeTensor(kF32, {2}, {0, -0.0}), MakeTensor(kF32, {2}, {1, -1})},
      body));
  for (const Tensor& y : usual_)
    EXPECT_TRUE(TensorsMatch(y, Filled(kF32, {2, 2}, 0)));
}

// Modulo 2^width, the largest signed number's square is 1, and so is the
// largest unsigned one's. Two terms of the least number cancel.
TEST_P(SpecialValuesTest, IntegerProductsWrap) {
  Tensors inputs;
  for (const ElementType element : {kI8, kU16, kI32, kI64}) {
    Tensor a = Filled(element, {19, 21}, kInf);
    a.SetReal(0, -kInf);
    a.SetReal(1, -kInf);
    inputs.insert(inputs.end(), {a, Filled(element, {21, 23}, kInf)});
  }
  ASSERT_NO_FATAL_FAILURE(Prepare(inputs, Products));
  for (const Tensor& y : usual_) {
    Tensor expected = Filled(y.element(), {19, 23}, 21);
    for (int64_t j = 0; j < 23; ++j) expected.SetReal(j, 19);
    EXPECT_TRUE(TensorsMatch(y, expected));
  }
}

// As StableHLO defines it, padding and holes are zeros that are multiplied too.
TEST_P(SpecialValuesTest, AConvolutionSpoilsItsWindowsOrOneFeature) {
  const ConvOptions in_phases = {
      .padding = {2, 1, -1, 3}, .input_dilation = {2, 3}, .reversal = {1, 0}};
  const auto body = [&](Builder&, const Values& x) {
    return Values{
        Conv(x[0], x[1], {.padding = {1, 0, 0, 1}}),
        Conv(x[0], x[1], in_phases),
        Conv(x[0], x[1], {.strides = {3, 1}, .input_dilation = {2, 1}})};
  };
  ASSERT_NO_FATAL_FAILURE(Prepare({RandomTensor(kF32, {2, 4, 3, 2}, 1),
                                   RandomTensor(kF32, {2, 2, 2, 3}, 2)},
                                  body));
  ExpectReach(0, {1, 2, 0, 1}, 0, [](const Ints& at) {
    return at[0] == 1 && at[1] >= 2 && at[2] == 0;
  });
  ExpectReach(0, {1, 2, 1, 1}, 1, [](const Ints& at) {
    return at[0] == 1 && (at[1] == 5 || at[1] == 6) &&
           (at[2] == 1 || at[2] == 2);
  });
  for (int output = 0; output < 3; ++output)
    ExpectReach(1, {1, 0, 1, 2}, output,
                [](const Ints& at) { return at[3] == 2; });

  // An infinite weight gives an infinity where it meets the input, and NaN
  // elsewhere.
  ASSERT_OK_AND_ASSIGN(
      const Module module,
      BuildProgram({"f32[2, 4, 3, 2]", "f32[2, 2, 2, 3]"}, body));
  for (int64_t tap = 0; tap < 4; ++tap) {
    const Tensors inputs = {inputs_[0], RandomTensor(kF32, {2, 2, 2, 3}, 2)};
    inputs[1].As<float>()[6 * tap + 1] = std::numeric_limits<float>::infinity();
    ASSERT_OK_AND_ASSIGN(const Tensors expected, Interpret(module, inputs));
    ASSERT_OK_AND_ASSIGN(const Tensors actual, Call(*program_, inputs));
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i], 1e-5)) << i;
  }
}

// By the library, unrolled, and in blocks.
TEST_P(SpecialValuesTest, ASolveSpoilsTheLaterUnknownsOfItsOwnSystems) {
  Tensors inputs;
  for (const int64_t order : {9, 4, 19})
    inputs.insert(inputs.end(), {Dominant(kF32, order),
                                 RandomTensor(kF32, {5, order, 3}, 2)});
  const auto body = [](Builder&, const Values& x) {
    return Values{TriangularSolve(x[0], x[1]), TriangularSolve(x[2], x[3]),
                  TriangularSolve(x[4], x[5])};
  };
  ASSERT_NO_FATAL_FAILURE(
      Prepare(inputs, body, {"f32[5, N, N]", "f32[5, N, 3]"}));
  for (int i = 0; i < 3; ++i) {
    // OpenBLAS also takes zero times an unknown from those before it.
    const bool is_library = i == 0 && backend() != Backend::kReference;
    const auto expect = [&](int input, const Ints& at, const Region& systems) {
      ExpectReach(
          input, at, i, [&](const Ints& x) { return systems(x) && x[1] >= 2; },
          [&](const Ints& x) { return is_library && systems(x) && x[1] < 2; });
    };
    expect(2 * i, {3, 2, 1}, [](const Ints& x) { return x[0] == 3; });
    expect(2 * i, {3, 1, 2}, [](const Ints&) { return false; });
    expect(2 * i + 1, {4, 2, 1},
           [](const Ints& x) { return x[0] == 4 && x[2] == 1; });
  }
}

// By the library, unrolled, and in loops.
TEST_P(SpecialValuesTest, AFactorisationSpoilsOneMatrix) {
  const auto body = [](Builder&, const Values& x) {
    Values results;
    for (const Value a : x)
      results.insert(results.end(), {Cholesky(a), Lu(a).lu});
    return results;
  };
  ASSERT_NO_FATAL_FAILURE(
      Prepare({Dominant(kF64, 7), Dominant(kF64, 3), Dominant(kF64, 10)}, body,
              {"f64[5, N, N]"}));
  for (int i = 0; i < 3; ++i) {
    const int64_t last = inputs_[i].dims().back() - 1;
    // The matrix is then not positive definite, and all its factor says so.
    ExpectReach(i, {3, last, 1}, 2 * i,
                [](const Ints& at) { return at[0] == 3 && at[1] >= at[2]; });
    ExpectReach(i, {3, 1, last}, 2 * i, [](const Ints&) { return false; });
    ExpectReach(i, {3, 1, last}, 2 * i + 1, [&](const Ints& at) {
      return at[0] == 3 && at[1] >= 1 && at[2] == last;
    });
  }
}

// One butterfly, two stages, Bluestein's algorithm, and both real transforms.
TEST_P(SpecialValuesTest, ATransformSpoilsOneLine) {
  const auto body = [](Builder&, const Values& x) {
    return Values{
        Fft(x[0], FftType::kFft, {4}),   Fft(x[1], FftType::kIfft, {18}),
        Fft(x[2], FftType::kFft, {37}),  Fft(x[3], FftType::kRfft, {8}),
        Fft(x[0], FftType::kIrfft, {6}), Fft(x[1], FftType::kIrfft, {35})};
  };
  ASSERT_NO_FATAL_FAILURE(
      Prepare({RandomTensor(kC64, {3, 4}, 1), RandomTensor(kC64, {3, 18}, 2),
               RandomTensor(kC64, {3, 37}, 3), RandomTensor(kF32, {3, 8}, 4)},
              body));
  for (int i = 0; i < 6; ++i)
    ExpectReach(i % 4, {1, 2}, i, [](const Ints& at) { return at[0] == 1; });

  // IRFFT reads no imaginary part of the frequencies 0 and n / 2.
  inputs_[0].SetReal(0, inputs_[0].GetReal(0), kNan);
  inputs_[0].SetReal(3, inputs_[0].GetReal(3), kInf);
  inputs_[1].SetReal(0, inputs_[1].GetReal(0), kNan);
  ASSERT_OK_AND_ASSIGN(const Tensors results, Call(*program_, inputs_));
  for (const int i : {4, 5}) EXPECT_TRUE(TensorsMatch(results[i], usual_[i]));
}

// The formulas are elementwise ops, on which the backends agree with the
// interpreter.
TEST(SpecialValues, ComplexFunctionsGiveTheValuesOfC) {
  const std::vector<double> parts = {0, -0.0, 0.5, -2, kInf, -kInf, kNan};
  Tensor z = Filled(kC64, {49}, 0);
  for (int i = 0; i < 49; ++i) z.SetReal(i, parts[i / 7], parts[i % 7]);
  for (const auto function :
       {Acos, Acosh, Asin,     Asinh, Atan, Atanh, Cbrt, Cos,  Cosh, Exp, Expm1,
        Log,  Log1p, Logistic, Rsqrt, Sign, Sin,   Sinh, Sqrt, Tan,  Tanh}) {
    ASSERT_OK_AND_ASSIGN(
        Module module,
        BuildProgram({"c64[49]"}, [&](Builder&, const Values& x) {
          return Values{function(x[0])};
        }));
    SCOPED_TRACE(module.main().body().front()->info().name);
    ASSERT_OK_AND_ASSIGN(Tensors expected, Interpret(module, {z}));
    ASSERT_OK(ExpandComposites(module, {}));
    ASSERT_OK_AND_ASSIGN(Tensors actual, Interpret(module, {z}));
    // Beside a part that is NaN, the other may be NaN too.
    for (Tensor* y : {&expected[0], &actual[0]}) {
      for (int i = 0; i < 49; ++i) {
        if (std::isnan(y->GetReal(i)) || std::isnan(y->GetImag(i)))
          y->SetReal(i, kNan, kNan);
      }
    }
    EXPECT_TRUE(TensorsMatch(actual[0], expected[0], 1e-5));
  }
}

}  // namespace
}  // namespace graft
