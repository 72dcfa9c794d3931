// The numerical rules, and faults that other compilers have shipped, each with
// its right result. Those of indexing, loops and 32-bit offsets are in
// indexing_test, control_flow_test and huge_tensors_test.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "graft/ir/indexing_ops.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Doubles = std::vector<double>;

constexpr double kIntMin = std::numeric_limits<int32_t>::min();

Tensor Floats(const Doubles& values) { return MakeVector(kF32, values); }

Values Plus(absl::Span<const Value> two) { return {two[0] + two[1]}; }

class NumericsTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(NumericsTest);

struct Example {
  const char* name;
  Tensors inputs;
  std::function<Value(Builder&, const Values&)> program;
  Tensor expected;
};

std::vector<Example> KnownFaults() {
  const double odd = std::bit_cast<float>(0x3F800001);
  Doubles bytes(19);
  std::iota(bytes.begin(), bytes.end(), 7);
  return {
      {"x * 0 folded",
       {Floats({4, kInf, kNan, -7})},
       [](auto&, auto& x) { return x[0] * 0; },
       Floats({0, kNan, kNan, -0.0})},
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
      {"attribute ignored by a product",
       {MakeTensor(kF32, {2, 2}, {1, 2, 3, 4}), Floats({1, 0})},
       [](auto&, auto& x) {
         return MatMul(Transpose(x[0], {0, 1}), x[1]);
       },
       Floats({1, 3})},
      {"FMA contraction in f64", Tensors(2, MakeVector(kF64, {0x1p27 + 1})),
       [](auto&, auto& x) { return x[0] * x[0] - x[1] * x[1]; },
       MakeVector(kF64, {0})},
      {"constant printed short in f64",
       {MakeVector(kF64, {1})},
       [](auto&, auto& x) { return x[0] * (1 + 0x1p-52); },
       MakeVector(kF64, {1 + 0x1p-52})},
      {"FMA contraction",
       {Floats({4097}), Floats({4097})},
       [](auto&, auto& x) { return x[0] * x[0] - x[1] * x[1]; },
       Floats({0})},
      {"narrow accumulator",
       {MakeVector(kF16, Doubles(4096, 1))},
       [](auto&, auto& x) { return Sum(x[0], {0}, kKeepDims); },
       MakeVector(kF16, {4096})},
      {"narrow unrolled accumulator",
       {MakeVector(kF16, {2048, 1, 1})},
       [](auto&, auto& x) { return Sum(x[0], {0}, kKeepDims); },
       MakeVector(kF16, {2050})},
      {"constant printed short",
       {Floats({1})},
       [odd](auto&, auto& x) { return x[0] * odd; },
       Floats({odd})},
      {"small integers widened",
       {MakeVector(kU8, {200})},
       [](auto&, auto& x) { return (x[0] + 100) / 2; },
       MakeVector(kU8, {22})},
      {"division traps",
       {MakeVector(kI32, {9, kIntMin}), MakeVector(kI32, {0, -1})},
       [](auto&, auto& x) { return x[0] / x[1]; },
       MakeVector(kI32, {-1, kIntMin})},
      {"empty axis",
       {MakeTensor(kF32, {2, 0}, {})},
       [](auto&, auto& x) { return Sum(x[0], {1}); },
       Floats({0, 0})},
      {"idle lanes",
       {MakeVector(kI8, bytes)},
       [](auto&, auto& x) { return Min(x[0], {0}, kKeepDims); },
       MakeVector(kI8, {7})},
      {"one-pass variance",
       {Floats({10000, 10002})},
       [](auto&, auto& x) {
         return Mean(Square(x[0] - Mean(x[0], {0})), {0}, kKeepDims);
       },
       Floats({1})},
      {"unused triangle read",
       {MakeTensor(kF32, {2, 2}, {2, kNan, 1, 4}),
        MakeTensor(kF32, {2, 1}, {2, 9})},
       [](auto&, auto& x) { return Flatten(TriangularSolve(x[0], x[1])); },
       Floats({1, 2})},
      {"unit diagonal read",
       {MakeTensor(kF32, {2, 2}, {kNan, 0, 3, kNan}),
        MakeTensor(kF32, {2, 1}, {2, 10})},
       [](auto&, auto& x) {
         return Flatten(TriangularSolve(x[0], x[1], {.unit_diagonal = true}));
       },
       Floats({2, 4})},
  };
}

// One case of each rule in docs/numerics.md that the faults leave out.
std::vector<Example> Rules() {
  const auto subnormals = [](const char* name, ElementType element,
                             double tiny) {
    return Example{name,
                   {MakeVector(element, {4 * tiny, -tiny})},
                   [](auto&, auto& x) { return x[0] / 2 + x[0]; },
                   MakeVector(element, {6 * tiny, -tiny})};
  };
  const auto converts = [](const char* name, const Tensor& from,
                           const Tensor& to) {
    return Example{name,
                   {from},
                   [=](auto&, auto& x) { return Convert(x[0], to.element()); },
                   to};
  };
  const double fine = 1 + 0x1p-20;
  const auto product = [](auto&, auto& x) {
    return Flatten(MatMul(x[0], x[1]));
  };
  const auto matrix = [](ElementType element, int64_t rows, int64_t columns,
                         double value) {
    return MakeTensor(element, {rows, columns}, Doubles(rows * columns, value));
  };
  Doubles one_nan(38, 1);
  one_nan[21] = kNan;
  const Tensors shifted = {MakeVector(kI32, {-8, -8, 8}),
                           MakeVector(kI32, {32, -1, 33})};
  const Tensors unordered = {Floats({kNan, 1, -0.0}), Floats({1, kNan, 0})};
  return {
      subnormals("f16 keeps subnormals", kF16, 0x1p-24),
      subnormals("bf16 keeps subnormals", kBF16, 0x1p-133),
      subnormals("f32 keeps subnormals", kF32, 0x1p-149),
      subnormals("f64 keeps subnormals", kF64, 0x1p-1074),
      {"each op rounds to bf16",
       {MakeVector(kBF16, {256}), MakeVector(kBF16, {1})},
       [](auto&, auto& x) { return x[0] + x[1] + x[1]; },
       MakeVector(kBF16, {256})},
      {"each op rounds to f16",
       {MakeVector(kF16, {2048}), MakeVector(kF16, {1})},
       [](auto&, auto& x) { return x[0] + x[1] + x[1]; },
       MakeVector(kF16, {2048})},
      {"no TF32",
       {matrix(kF32, 8, 2, fine), matrix(kF32, 2, 8, 1)},
       product,
       Floats(Doubles(64, 2 * fine))},
      {"no TF32 in a large product",
       {matrix(kF32, 96, 2, fine), matrix(kF32, 2, 96, 1)},
       product,
       Floats(Doubles(size_t{96} * 96, 2 * fine))},
      {"an f16 dot accumulates in f32",
       {matrix(kF16, 1, 4096, 1), matrix(kF16, 4096, 2, 1)},
       product,
       MakeVector(kF16, {4096, 4096})},
      {"a bf16 dot accumulates in f32",
       {matrix(kBF16, 1, 4096, 1), matrix(kBF16, 4096, 2, 1)},
       product,
       MakeVector(kBF16, {4096, 4096})},
      {"a bf16 sum accumulates in f32",
       {matrix(kBF16, 4096, 2, 1)},
       [](auto&, auto& x) { return Sum(x[0], {0}); },
       MakeVector(kBF16, {4096, 4096})},
      {"the initial value counts once",
       {Floats(Doubles(1000, 1))},
       [](Builder& b, auto& x) {
         return Flatten(Reduce(x, {b.Constant(kF32, 7)}, {0}, Plus)[0]);
       },
       Floats({1007})},
      {"small integers wrap",
       {MakeVector(kU16, {65535, 256})},
       [](auto&, auto& x) { return Convert(x[0] * x[0], kI32); },
       MakeVector(kI32, {1, 0})},
      {"a wide division does not trap",
       {MakeVector(kI64, {9, -0x1p63}), MakeVector(kI64, {0, -1})},
       [](auto&, auto& x) { return x[0] / x[1] + x[0] % x[1]; },
       MakeVector(kI64, {8, -0x1p63})},
      {"bools add as or",
       {MakeVector(kBool, {1, 1, 0}), MakeVector(kBool, {1, 0, 0})},
       [](auto&, auto& x) { return Convert(x[0] + x[1], kI32); },
       MakeVector(kI32, {1, 1, 0})},
      {"a negative power",
       {MakeVector(kI32, {2, 1, -1, -1}), MakeVector(kI32, {-1, -5, -3, -2})},
       [](auto&, auto& x) { return Power(x[0], x[1]); },
       MakeVector(kI32, {0, 1, -1, 1})},
      {"integers wrap",
       {MakeVector(kI32, {-kIntMin - 1})},
       [](auto&, auto& x) {
         return Max(Convert(x[0] + 1, kI64), {0}, kKeepDims);
       },
       MakeVector(kI64, {kIntMin})},
      {"an unsigned x / 0",
       {MakeVector(kU8, {9}), MakeVector(kU8, {0})},
       [](auto&, auto& x) { return x[0] / x[1]; },
       MakeVector(kU8, {255})},
      {"remainders",
       {MakeVector(kI32, {9, kIntMin}), MakeVector(kI32, {0, -1})},
       [](auto&, auto& x) { return Remainder(x[0], x[1]); },
       MakeVector(kI32, {9, 0})},
      {"an oversized left shift", shifted,
       [](auto&, auto& x) { return ShiftLeft(x[0], x[1]); },
       MakeVector(kI32, {0, 0, 0})},
      {"an oversized logical shift", shifted,
       [](auto&, auto& x) { return ShiftRightLogical(x[0], x[1]); },
       MakeVector(kI32, {0, 0, 0})},
      {"an oversized arithmetic shift", shifted,
       [](auto&, auto& x) { return ShiftRightArithmetic(x[0], x[1]); },
       MakeVector(kI32, {-1, -1, 0})},
      converts("a conversion saturates", Floats({3e9, -kInf, kNan, -1.9}),
               MakeVector(kI32, {-kIntMin - 1, kIntMin, 0, -1})),
      converts("a narrow conversion saturates", Floats({300, -1, kNan}),
               MakeVector(kU8, {255, 0, 0})),
      converts("a wide conversion saturates", MakeVector(kF64, {-1e19, kNan}),
               MakeVector(kI64, {-0x1p63, 0})),
      converts("f64 rounds to f16 once", MakeVector(kF64, {2049 + 0x1p-30}),
               MakeVector(kF16, {2050})),
      converts("i32 rounds to bf16 once", MakeVector(kI32, {0x40400001}),
               MakeVector(kBF16, {0x40800000})),
      converts("only zero is false", Floats({-0.0, 0.25, kNan}),
               MakeVector(kBool, {0, 1, 1})),
      {"the total order",
       {Floats({-kNan, -0.0, kInf, 1}), Floats({-kInf, 0, kNan, 1})},
       [](Builder& b, auto& x) {
         return b.Make({Opcode::kCompare,
                        x,
                        {{"comparison_direction", "LT"},
                         {"compare_type", "TOTALORDER"}}});
       },
       MakeVector(kBool, {1, 1, 1, 0})},
      {"an update is clamped",
       {Floats({1, 2, 3}), Floats({8, 9}), Tensor::IntegerScalar(kI32, 7)},
       [](auto&, auto& x) { return DynamicUpdateSlice(x[0], x[1], {x[2]}); },
       Floats({1, 8, 9})},
      {"a reduction propagates NaN",
       {MakeTensor(kF32, {2, 19}, one_nan)},
       [](auto&, auto& x) {
         return Concatenate({Max(x[0], {1}), Min(x[0], {1})}, 0);
       },
       Floats({1, kNan, 1, kNan})},
      {"maximum propagates NaN", unordered,
       [](auto&, auto& x) { return Maximum(x[0], x[1]); },
       Floats({kNan, kNan, 0})},
      {"minimum propagates NaN", unordered,
       [](auto&, auto& x) { return Minimum(x[0], x[1]); },
       Floats({kNan, kNan, -0.0})},
  };
}

// Constants meet the folder, and the compiler's own. Symbolic sizes meet masked
// vectors and library calls.
enum class Operands : uint8_t { kStatic, kSymbolic, kConstant };

// Equal sizes share a symbol, and 1 stays, so that it broadcasts.
std::string SymbolicType(const Tensor& x) {
  std::vector<Index> dims;
  for (const int64_t size : x.dims())
    dims.push_back(size == 1 ? 1 : Index::Symbol(absl::StrCat("N", size)));
  return Type::Ranked(x.element(), dims).ToString();
}

// As one program, which compiles faster.
void ExpectRightResults(const std::vector<Example>& examples, Operands operands,
                        const CompileOptions& options) {
  const bool are_constants = operands == Operands::kConstant;
  Tensors inputs;
  std::vector<std::string> types;
  for (const Example& example : examples) {
    for (const Tensor& input : are_constants ? Tensors() : example.inputs) {
      inputs.push_back(input);
      types.push_back(operands == Operands::kSymbolic
                          ? SymbolicType(input)
                          : input.type().ToString());
    }
  }
  const auto all = [&](Builder& b, const Values& given) {
    Values results;
    auto next = given.begin();
    for (const Example& example : examples) {
      Values x;
      for (const Tensor& input : example.inputs)
        x.push_back(are_constants ? b.Constant(input) : *next++);
      results.push_back(example.program(b, x));
    }
    return results;
  };
  ASSERT_OK_AND_ASSIGN(const Executable f, CompileProgram(types, all, options));
  ASSERT_OK_AND_ASSIGN(const Tensors y, Call(f, inputs));
  for (size_t i = 0; i < examples.size(); ++i) {
    EXPECT_TRUE(TensorsMatch(y[i], examples[i].expected))
        << examples[i].name << (are_constants ? ", on constants" : "");
  }
}

TEST_P(NumericsTest, KnownFaultsAreAbsent) {
  ExpectRightResults(KnownFaults(), Operands::kStatic, options());
  ExpectRightResults(KnownFaults(), Operands::kConstant, options());
}

TEST_P(NumericsTest, TheRulesHold) {
  ExpectRightResults(Rules(), Operands::kStatic, options());
  ExpectRightResults(Rules(), Operands::kConstant, options());
}

TEST_P(NumericsTest, SymbolicSizesChangeNeither) {
  GRAFT_SKIP_IF_SLOW(backend() != Backend::kReference);
  ExpectRightResults(KnownFaults(), Operands::kSymbolic, options());
  ExpectRightResults(Rules(), Operands::kSymbolic, options());
}

TEST_P(NumericsTest, NeitherFusionNorPlaceChangesAnElement) {
  // Given the third result as x[1], the second is the first without fusion.
  const ProgramBody steps = [](Builder&, const Values& x) {
    const Value inner = Exp(x[0]) * x[0];
    return Values{Tanh(inner + x[0]), Tanh(x[1] + x[0]), inner};
  };
  ASSERT_OK_AND_ASSIGN(const Executable f,
                       CompileProgram({"f32[N]", "f32[N]"}, steps, options()));
  const Tensor x = RandomTensor(kF32, {131}, 1);
  ASSERT_OK_AND_ASSIGN(const Tensors fused, Call(f, {x, x}));
  ASSERT_OK_AND_ASSIGN(const Tensors apart, Call(f, {x, fused[2]}));
  EXPECT_TRUE(TensorsMatch(apart[1], fused[0]));
  for (int64_t i = 0; i < x.size(); ++i) {
    const Tensor alone = Floats({x.GetReal(i)});
    ASSERT_OK_AND_ASSIGN(const Tensors y, Call(f, {alone, alone}));
    EXPECT_EQ(y[0].GetReal(0), fused[0].GetReal(i)) << i;
  }
}

TEST_P(NumericsTest, EveryRunAndNumberOfThreadsGivesTheSameBits) {
  const ProgramBody sums = [](Builder&, const Values& x) {
    return Values{Sum(x[0], {0}), Sum(Tanh(x[0]), {1}), Sum(x[0], {0, 1}),
                  AddAt(x[0], x[1] % 5, x[0])};
  };
  // Enough for the CPU to use its threads.
  const int64_t rows = backend() == Backend::kCpu ? 1500 : 40;
  const Tensors x = {RandomTensor(kF32, {rows, 700}, 1),
                     RandomTensor(kU32, {rows}, 2)};
  ASSERT_OK_AND_ASSIGN(const Tensors first,
                       RunProgram(x, sums, {backend(), 1}));
  for (const int threads : {2, 7}) {
    ASSERT_OK_AND_ASSIGN(const Tensors again,
                         RunProgram(x, sums, {backend(), threads}));
    EXPECT_TRUE(again == first) << threads;
  }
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

// A grid's second and third axes end at 65,535.
TEST_P(NumericsTest, EveryProductOfALargeBatchIsComputed) {
  constexpr int64_t kBatch = 70'000;
  Doubles matrices;
  Doubles squares;
  for (int64_t i = 0; i < kBatch; ++i) {
    const auto n = static_cast<double>(i);
    matrices.insert(matrices.end(), {1, n, 0, 2});
    squares.insert(squares.end(), {1, 3 * n, 0, 4});
  }
  const ProgramBody square = [](Builder&, const Values& x) {
    return Values{MatMul(x[0], x[0])};
  };
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       RunProgram({MakeTensor(kF32, {kBatch, 2, 2}, matrices)},
                                  square, options()));
  EXPECT_TRUE(TensorsMatch(y[0], MakeTensor(kF32, {kBatch, 2, 2}, squares)));
}

constexpr int64_t kManyOnes = 1 << 25;

void ExpectAllOnesCounted(const ProgramBody& sum,
                          const CompileOptions& options) {
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       RunProgram({Tensor::RealScalar(kF32, 1)}, sum, options));
  EXPECT_EQ(y[0].GetReal(0), kManyOnes);
}

TEST_P(NumericsTest, ALongSumIsBlocked) {
  const ProgramBody sum = [](Builder&, const Values& x) {
    return Values{Sum(BroadcastTo(x[0], Shape({kManyOnes})), {0})};
  };
  ExpectAllOnesCounted(sum, options());
}

TEST_P(NumericsTest, ALongLoopWithACombinerIsBlocked) {
  GRAFT_SKIP_IF_SLOW(backend() == Backend::kReference);
  const ProgramBody sum = [](Builder& b, const Values& x) {
    return b.Loop({.dims = {b.Dim(Iterator::kReduction, "k", 0, kManyOnes)},
                   .initial_values = {b.Constant(kF32, 0)},
                   .combiner = Plus},
                  [&](auto) { return x; });
  };
  ExpectAllOnesCounted(sum, options());
}

}  // namespace
}  // namespace graft
