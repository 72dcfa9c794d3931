// Faults that other compilers have shipped, each with its right result.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Values = std::vector<Value>;
using Tensors = std::vector<Tensor>;
using Doubles = std::vector<double>;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kIntMin = std::numeric_limits<int32_t>::min();

Tensor Of(ElementType element, const Doubles& values) {
  return MakeTensor(element, {std::ssize(values)}, values);
}
Tensor Floats(const Doubles& values) { return Of(kF32, values); }

class NumericsTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(NumericsTest);

struct Fault {
  const char* name;
  Tensors inputs;
  std::function<Value(Builder&, const Values&)> program;
  Tensor expected;
};

std::vector<Fault> KnownFaults() {
  const double odd = std::bit_cast<float>(0x3F800001);
  Doubles bytes(19);
  std::iota(bytes.begin(), bytes.end(), 7);
  return {
      {"x * 0 folded",
       {Floats({4, kInf, kNaN, -7})},
       [](auto&, auto& x) { return x[0] * 0; },
       Floats({0, kNaN, kNaN, -0.0})},
      {"x + 0 removed",
       {Floats({-0.0})},
       [](auto&, auto& x) { return 1 / (x[0] + 0); },
       Floats({kInf})},
      {"inverses cancelled",
       {Floats({100, -200})},
       [](auto&, auto& x) { return Log(Exp(x[0])); },
       Floats({kInf, -kInf})},
      {"narrowing dropped",
       {Floats({2049, 70000})},
       [](auto&, auto& x) { return Convert(Convert(x[0], kF16), kF32); },
       Floats({2048, kInf})},
      {"attribute ignored",
       {MakeTensor(kF32, {2, 2}, {1, 2, 3, 4}), Floats({1, 0})},
       [](auto&, auto& x) {
         return Sum(Transpose(x[0], {0, 1}) * x[1], {1});
       },
       Floats({1, 3})},
      {"FMA contraction",
       {Floats({4097}), Floats({4097})},
       [](auto&, auto& x) { return x[0] * x[0] - x[1] * x[1]; },
       Floats({0})},
      {"narrow accumulator",
       {Of(kF16, Doubles(4096, 1))},
       [](auto&, auto& x) { return Sum(x[0], {0}, kKeepDims); },
       Of(kF16, {4096})},
      {"narrow unrolled accumulator",
       {Of(kF16, {2048, 1, 1})},
       [](auto&, auto& x) { return Sum(x[0], {0}, kKeepDims); },
       Of(kF16, {2050})},
      {"constant printed short",
       {Floats({1})},
       [odd](auto&, auto& x) { return x[0] * odd; },
       Floats({odd})},
      {"small integers widened",
       {Of(kU8, {200})},
       [](auto&, auto& x) { return (x[0] + 100) / 2; },
       Of(kU8, {22})},
      {"division traps",
       {Of(kI32, {9, kIntMin}), Of(kI32, {0, -1})},
       [](auto&, auto& x) { return x[0] / x[1]; },
       Of(kI32, {-1, kIntMin})},
      {"empty axis",
       {MakeTensor(kF32, {2, 0}, {})},
       [](auto&, auto& x) { return Sum(x[0], {1}); },
       Floats({0, 0})},
      {"idle lanes",
       {Of(kI8, bytes)},
       [](auto&, auto& x) { return Min(x[0], {0}, kKeepDims); },
       Of(kI8, {7})},
      {"one-pass variance",
       {Floats({10000, 10002})},
       [](auto&, auto& x) {
         return Mean(Square(x[0] - Mean(x[0], {0})), {0}, kKeepDims);
       },
       Floats({1})},
      {"unused triangle read",
       {MakeTensor(kF32, {2, 2}, {2, kNaN, 1, 4}),
        MakeTensor(kF32, {2, 1}, {2, 9})},
       [](auto&, auto& x) { return Flatten(TriangularSolve(x[0], x[1])); },
       Floats({1, 2})},
      {"unit diagonal read",
       {MakeTensor(kF32, {2, 2}, {kNaN, 0, 3, kNaN}),
        MakeTensor(kF32, {2, 1}, {2, 10})},
       [](auto&, auto& x) {
         return Flatten(TriangularSolve(x[0], x[1], {.unit_diagonal = true}));
       },
       Floats({2, 4})},
  };
}

// One case of each rule in docs/numerics.md that the faults leave out.
std::vector<Fault> Rules() {
  const double tiny = std::numeric_limits<float>::denorm_min();
  const double fine = 1 + 0x1p-20;
  const auto product = [](auto&, auto& x) {
    return Flatten(MatMul(x[0], x[1]));
  };
  const auto matrix = [](ElementType element, int64_t rows, int64_t columns,
                         double value) {
    return MakeTensor(element, {rows, columns}, Doubles(rows * columns, value));
  };
  const Tensors shifted = {Of(kI32, {-8, -8, 8}), Of(kI32, {32, -1, 33})};
  const Tensors unordered = {Floats({kNaN, 1, -0.0}), Floats({1, kNaN, 0})};
  return {
      {"subnormals are kept",
       {Floats({4 * tiny, -tiny})},
       [](auto&, auto& x) { return x[0] / 2 + x[0]; },
       Floats({6 * tiny, -tiny})},
      {"each op rounds to its type",
       {Of(kF16, {2048}), Of(kF16, {1})},
       [](auto&, auto& x) { return x[0] + x[1] + x[1]; },
       Of(kF16, {2048})},
      {"no TF32",
       {matrix(kF32, 8, 2, fine), matrix(kF32, 2, 8, 1)},
       product,
       Floats(Doubles(64, 2 * fine))},
      {"an f16 dot accumulates in f32",
       {matrix(kF16, 1, 4096, 1), matrix(kF16, 4096, 2, 1)},
       product,
       Of(kF16, {4096, 4096})},
      {"a bf16 dot accumulates in f32",
       {matrix(kBF16, 1, 4096, 1), matrix(kBF16, 4096, 2, 1)},
       product,
       Of(kBF16, {4096, 4096})},
      {"a bf16 sum accumulates in f32",
       {matrix(kBF16, 4096, 2, 1)},
       [](auto&, auto& x) { return Sum(x[0], {0}); },
       Of(kBF16, {4096, 4096})},
      {"integers wrap",
       {Of(kI32, {-kIntMin - 1})},
       [](auto&, auto& x) {
         return Max(Convert(x[0] + 1, kI64), {0}, kKeepDims);
       },
       Of(kI64, {kIntMin})},
      {"an unsigned x / 0",
       {Of(kU8, {9}), Of(kU8, {0})},
       [](auto&, auto& x) { return x[0] / x[1]; },
       Of(kU8, {255})},
      {"remainders",
       {Of(kI32, {9, kIntMin}), Of(kI32, {0, -1})},
       [](auto&, auto& x) { return Remainder(x[0], x[1]); },
       Of(kI32, {9, 0})},
      {"an oversized left shift", shifted,
       [](auto&, auto& x) { return ShiftLeft(x[0], x[1]); },
       Of(kI32, {0, 0, 0})},
      {"an oversized logical shift", shifted,
       [](auto&, auto& x) { return ShiftRightLogical(x[0], x[1]); },
       Of(kI32, {0, 0, 0})},
      {"an oversized arithmetic shift", shifted,
       [](auto&, auto& x) { return ShiftRightArithmetic(x[0], x[1]); },
       Of(kI32, {-1, -1, 0})},
      {"a conversion saturates",
       {Floats({3e9, -kInf, kNaN, -1.9})},
       [](auto&, auto& x) { return Convert(x[0], kI32); },
       Of(kI32, {-kIntMin - 1, kIntMin, 0, -1})},
      {"a narrow conversion saturates",
       {Floats({300, -1, kNaN})},
       [](auto&, auto& x) { return Convert(x[0], kU8); },
       Of(kU8, {255, 0, 0})},
      {"maximum propagates NaN", unordered,
       [](auto&, auto& x) { return Maximum(x[0], x[1]); },
       Floats({kNaN, kNaN, 0})},
      {"minimum propagates NaN", unordered,
       [](auto&, auto& x) { return Minimum(x[0], x[1]); },
       Floats({kNaN, kNaN, -0.0})},
  };
}

// As one program, which compiles faster. Constants meet the folder, and the
// compiler's own.
void ExpectRightResults(const std::vector<Fault>& faults, bool as_constants,
                        const CompileOptions& options) {
  Tensors inputs;
  for (const Fault& fault : faults) {
    if (!as_constants)
      inputs.insert(inputs.end(), fault.inputs.begin(), fault.inputs.end());
  }
  const auto all = [&](Builder& b, const Values& given) {
    Values results;
    auto next = given.begin();
    for (const Fault& fault : faults) {
      Values x;
      for (const Tensor& input : fault.inputs)
        x.push_back(as_constants ? b.Constant(input) : *next++);
      results.push_back(fault.program(b, x));
    }
    return results;
  };
  ASSERT_OK_AND_ASSIGN(const Tensors y, RunProgram(inputs, all, options));
  for (size_t i = 0; i < faults.size(); ++i) {
    EXPECT_TRUE(TensorsMatch(y[i], faults[i].expected))
        << faults[i].name << (as_constants ? ", on constants" : "");
  }
}

TEST_P(NumericsTest, KnownFaultsAreAbsent) {
  for (const bool as_constants : {false, true})
    ExpectRightResults(KnownFaults(), as_constants, options());
}

TEST_P(NumericsTest, TheRulesHold) {
  for (const bool as_constants : {false, true})
    ExpectRightResults(Rules(), as_constants, options());
}

TEST_P(NumericsTest, ProgramsOfOneNameKeepTheirOwnCode) {
  for (const bool adds : {true, false}) {
    const auto body = [&](Builder&, const Values& x) {
      return Values{adds ? x[0] + 1 : x[0] * 5};
    };
    ASSERT_OK_AND_ASSIGN(const Tensors y,
                         RunProgram({Floats({2})}, body, options()));
    EXPECT_EQ(y[0].GetReal(0), adds ? 3 : 10);
  }
}

TEST_P(NumericsTest, TheFirstSizeIsNotBakedIn) {
  ASSERT_OK_AND_ASSIGN(
      const Executable sum,
      CompileProgram(
          {"f32[N]"},
          [](Builder&, const Values& x) { return Values{Sum(x[0], {0})}; },
          options()));
  EXPECT_EQ(Call(sum, {Floats({3})})->at(0).GetReal(0), 3);
  EXPECT_EQ(Call(sum, {Floats({3, 4, 5})})->at(0).GetReal(0), 12);
  EXPECT_EQ(Call(sum, {Floats({})})->at(0).GetReal(0), 0);
}

TEST_P(NumericsTest, SumsManyInputs) {
  const Tensors inputs(5000, Floats({1, 2}));
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       RunProgram(
                           inputs,
                           [](Builder&, const Values& x) {
                             return Values{std::accumulate(
                                 x.begin() + 1, x.end(), x[0],
                                 [](Value a, Value b) { return a + b; })};
                           },
                           options()));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{5000, 10000}));
}

TEST_P(NumericsTest, DrawsAreNeitherRepeatedNorMerged) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {},
          [](Builder& b, const Values&) {
            const Type three = b.ParseType("f32[3]");
            const Value first = b.Uniform(three, 0, 1);
            return Values{
                BroadcastTo(first, Shape({5, 3})), b.Uniform(three, 0, 1),
                Max(b.Uniform(b.ParseType("bf16[100000]"), 0, 1), {0})};
          },
          options()));
  ASSERT_OK_AND_ASSIGN(const Tensors y, Call(f, {}));
  for (int i = 3; i < 15; ++i) EXPECT_EQ(y[0].GetReal(i), y[0].GetReal(i % 3));
  EXPECT_NE(y[0].GetReal(0), y[1].GetReal(0));
  EXPECT_LT(y[2].GetReal(0), 1);
  EXPECT_NE(ValuesOf(Call(f, {})->at(1)), ValuesOf(y[1]));
}

TEST_P(NumericsTest, SoftmaxIsRightAtEverySize) {
  const ProgramBody softmax = [](Builder&, const Values& x) {
    const Value e = Exp(x[0] - Max(x[0], {1}, kKeepDims));
    return Values{e / Sum(e, {1}, kKeepDims)};
  };
  ASSERT_OK_AND_ASSIGN(const Executable f,
                       CompileProgram({"f32[N, C]"}, softmax, options()));
  const std::vector<int64_t> shapes[] = {{1, 1},    {0, 4},    {4, 0},
                                         {9, 3},    {5, 33},   {3, 200},
                                         {2, 1001}, {2, 5000}, {2, 17000}};
  for (const std::vector<int64_t>& dims : shapes) {
    const Tensor x = RandomTensor(kF32, dims, 1, -5, 5);
    ASSERT_OK_AND_ASSIGN(const Tensors y, Call(f, {x}));
    for (int64_t start = 0; start < x.size(); start += dims[1]) {
      double total = 0;
      for (int64_t i = start; i < start + dims[1]; ++i)
        total += std::exp(x.GetReal(i));
      for (int64_t i = start; i < start + dims[1]; ++i)
        ASSERT_NEAR(y[0].GetReal(i) * total / std::exp(x.GetReal(i)), 1, 3e-6)
            << dims[1];
    }
  }
}

class LargeSumTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(LargeSumTest, Backend::kCpu, Backend::kCuda);

TEST_P(LargeSumTest, LongSumsAreBlocked) {
  constexpr int64_t kCount = 1 << 25;
  ASSERT_OK_AND_ASSIGN(
      const Tensors y,
      RunProgram(
          {Tensor::RealScalar(kF32, 1)},
          [](Builder& b, const Values& x) {
            return Values{
                Sum(BroadcastTo(x[0], Shape({kCount})), {0}),
                b.Loop({.dims = {b.Dim(Iterator::kReduction, "k", 0, kCount)},
                        .initial_values = {b.Constant(kF32, 0)},
                        .combiner =
                            [](absl::Span<const Value> v) {
                              return Values{v[0] + v[1]};
                            }},
                       [&](auto) { return x; })[0]};
          },
          options()));
  EXPECT_EQ(y[0].GetReal(0), kCount);
  EXPECT_EQ(y[1].GetReal(0), kCount);
}

TEST(ThreadsTest, AnyNumberGivesTheSameBits) {
  const ProgramBody sums = [](Builder&, const Values& x) {
    return Values{Sum(x[0], {0}), Sum(Tanh(x[0]), {1}), Sum(x[0], {0, 1})};
  };
  const Tensor x = RandomTensor(kF32, {1500, 700}, 1);
  ASSERT_OK_AND_ASSIGN(
      const Tensors one,
      RunProgram({x}, sums, {.backend = Backend::kCpu, .threads = 1}));
  for (const int threads : {2, 7}) {
    ASSERT_OK_AND_ASSIGN(
        const Tensors many,
        RunProgram({x}, sums, {.backend = Backend::kCpu, .threads = threads}));
    EXPECT_TRUE(many == one);
  }
}

}  // namespace
}  // namespace graft
