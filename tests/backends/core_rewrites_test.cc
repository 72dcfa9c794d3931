// The four core rewrites, from a graph to results, on every backend.

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/solve_cases.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using enum Iterator;
using Doubles = std::vector<double>;

class CoreRewritesTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(CoreRewritesTest);

TEST_P(CoreRewritesTest, OneKernelServesEveryRank) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {"f32[*]", "f32[*]"},
          [](Builder&, const Values& x) { return Values{Sqrt(x[0]) + x[1]}; },
          options()));
  const std::vector<int64_t> shapes[] = {{},
                                         {37},
                                         {2, 3},
                                         {4, 1, 5},
                                         {2, 3, 4, 5},
                                         {3, 1, 2, 7, 2},
                                         {2, 3, 2, 3, 2, 3},
                                         {0},
                                         {3, 0, 2},
                                         {300, 301}};
  for (const std::vector<int64_t>& dims : shapes) {
    const Tensor x = RandomTensor(kF32, dims, 1, 0, 9);
    const Tensor y = RandomTensor(kF32, dims, 2);
    const Tensor expected = RandomTensor(kF32, dims, 3);
    for (int64_t i = 0; i < x.size(); ++i)
      expected.As<float>()[i] = std::sqrt(x.As<float>()[i]) + y.As<float>()[i];
    ASSERT_OK_AND_ASSIGN(const Tensors sum, Call(f, {x, y}));
    EXPECT_TRUE(TensorsMatch(sum[0], expected));
    EXPECT_EQ(f.kernels_launched(),
              backend() != Backend::kReference && x.size() > 0 ? 1 : 0);
  }
  EXPECT_TRUE(FailsWith(
      Call(f, {RandomTensor(kF32, {2, 3}, 1), RandomTensor(kF32, {3, 2}, 1)}),
      "[2, 3] and [3, 2]"));
}

TEST_P(CoreRewritesTest, TheCounterLastsAcrossCallsAndCarries) {
  ASSERT_OK_AND_ASSIGN(Executable f, CompileProgram(
                                         {},
                                         [](Builder& b, const Values&) {
                                           return Values{b.RngGetAndUpdateState(
                                               b.ParseType("u64[2]"), 5)};
                                         },
                                         options()));
  EXPECT_EQ(ValuesOf(Call(f, {})->at(0)), (Doubles{0, 0x7012395}));
  EXPECT_EQ(ValuesOf(Call(f, {})->at(0)), (Doubles{0, 0x701239A}));
  ASSERT_OK(f.set_rng_state(absl::MakeUint128(7, ~uint64_t{1})));
  ASSERT_OK(Call(f, {}));
  EXPECT_EQ(ValuesOf(Call(f, {})->at(0)), (Doubles{8, 3}));
}

TEST_P(CoreRewritesTest, ConcurrentCallsGetTheirOwnRanges) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {},
          [](Builder& b, const Values&) {
            return Values{b.RngGetAndUpdateState(b.ParseType("u32[4]"), 1)};
          },
          options()));
  Doubles seen(80);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 20; ++i)
        seen[20 * t + i] = Call(f, {})->at(0).GetReal(3);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), seen.size());
}

TEST_P(CoreRewritesTest, DrawsAreTheInterpreters) {
  const ProgramBody draw = [](Builder& b, const Values& x) {
    return Values{b.Uniform(x[0].type(), -1, 3),
                  b.Uniform(x[0].type().WithElement(kF64), 0, 1),
                  b.Uniform(x[0].type().WithElement(kI16), -9, 70),
                  b.Normal(x[0].type(), 1, 2)};
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram({"f32[N, 3]"}, draw, {.backend = backend(), .seed = 42}));
  ASSERT_OK_AND_ASSIGN(
      const Executable reference,
      CompileProgram({"f32[N, 3]"}, draw,
                     {.backend = Backend::kReference, .seed = 42}));
  for (const int64_t n : {1, 0, 335}) {
    const Tensor like = RandomTensor(kF32, {n, 3}, 0);
    ASSERT_OK_AND_ASSIGN(const Tensors actual, Call(f, {like}));
    ASSERT_OK_AND_ASSIGN(const Tensors expected, Call(reference, {like}));
    for (int i = 0; i < 4; ++i)
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i], i < 3 ? 0 : 1e-5)) << i;
  }
}

TEST_P(CoreRewritesTest, MixedLoopKeepsTheOrderOfItsReductions) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {"i32[A, N, B]"},
          [](Builder& b, const Values& x) {
            const LoopDim a = b.Dim(kReduction, "a", 0, x[0].dims()[0]);
            const LoopDim i = b.Dim(kParallel, "i", 1, x[0].dims()[1], 3);
            const LoopDim k = b.Dim(kReduction, "k", 0, x[0].dims()[2]);
            return b.Loop({{a, i, k},
                           x,
                           {b.Full(Type::Ranked(kI32, {x[0].dims()[1]}), 1)}},
                          [&](absl::Span<const Value> m) {
                            b.Store(b.Load(m[1], {i.variable}) * 3 +
                                        b.Load(m[0], {a.variable, i.variable,
                                                      k.variable}),
                                    m[1], {i.variable});
                            return Values();
                          });
          },
          options()));
  for (const int64_t n : {0, 1, 8, 300}) {
    const Tensor x = RandomTensor(kI32, {2, n, 3}, n);
    std::vector<uint32_t> expected(n, 1);
    for (int64_t i = 1; i < n; i += 3) {
      for (int step = 0; step < 6; ++step)
        expected[i] = expected[i] * 3 +
                      x.As<uint32_t>()[(step / 3 * n + i) * 3 + step % 3];
    }
    ASSERT_OK_AND_ASSIGN(const Tensors y, Call(f, {x}));
    EXPECT_EQ(y[0].As<uint32_t>(), absl::MakeSpan(expected));
  }
}

TEST_P(CoreRewritesTest, LoopBoundsMayBeComputed) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {"i32[N]", "i32[]", "i32[]"},
          [](Builder& b, const Values& x) {
            const Index upper = b.ToIndex(x[1]);
            const Index step = b.ToIndex(x[2]);
            const LoopDim i = b.Dim(kParallel, "i", 0, upper, step);
            const Value marked =
                b.Loop({{i}, {}, {x[0]}}, [&](absl::Span<const Value> m) {
                  b.Store(x[2], m[0], {i.variable});
                  return Values();
                })[0];
            const Value trips =
                b.Loop({.dims = {b.Dim(kReduction, "k", 0, upper, step)},
                        .initial_values = {b.Constant(kI32, 100)},
                        .combiner =
                            [](absl::Span<const Value> v) {
                              return Values{v[0] + v[1]};
                            }},
                       [&](auto) { return Values{b.Constant(kI32, 1)}; })[0];
            return Values{marked, trips};
          },
          options()));
  const auto run = [&](int upper, int step) {
    return Call(f,
                {*Tensor::Zeros(kI32, {8}), Tensor::IntegerScalar(kI32, upper),
                 Tensor::IntegerScalar(kI32, step)});
  };
  ASSERT_OK_AND_ASSIGN(Tensors y, run(7, 3));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{3, 0, 0, 3, 0, 0, 3, 0}));
  EXPECT_EQ(ValuesOf(y[1]), Doubles{103});
  ASSERT_OK_AND_ASSIGN(y, run(-4, 1));
  EXPECT_EQ(ValuesOf(y[1]), Doubles{100});
  EXPECT_TRUE(FailsWith(run(7, 0), "step"));
  EXPECT_TRUE(FailsWith(run(9, 1), "out of bounds"));
  EXPECT_OK(run(8, 1));
}

TEST_P(CoreRewritesTest, AnIndexFromDataIsChecked) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram(
          {"f32[K]", "i64[N]"},
          [](Builder& b, const Values& x) {
            const LoopDim i = b.Dim(kParallel, "i", 0, x[1].dims()[0]);
            return b.Loop(
                {{i}, x, {b.Full(x[1].type().WithElement(kF32), 0)}},
                [&](absl::Span<const Value> m) {
                  const Index at = b.ToIndex(b.Load(m[1], {i.variable}));
                  b.Store(Sqrt(b.Load(m[0], {at})), m[2], {i.variable});
                  return Values();
                });
          },
          options()));
  const Tensor table = MakeTensor(kF32, {2}, {25, 36});
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       Call(f, {table, MakeTensor(kI64, {3}, {1, 0, 1})}));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{6, 5, 6}));
  for (const double index : {2.0, -1.0, 4e18}) {
    const absl::Status status =
        Call(f, {table, MakeTensor(kI64, {3}, {1, index, 1})}).status();
    EXPECT_TRUE(FailsWith(status, "core_rewrites_test.cc"));
    EXPECT_TRUE(FailsWith(status, "out of bounds"));
  }
}

// All the cases are outputs of one program, which keeps the compiler's start-up
// out of the test's time. Sizes that equal `symbolic` are left open.
void ExpectSolved(const std::vector<SolveCase>& cases,
                  const CompileOptions& options, int64_t symbolic = -1) {
  Tensors inputs;
  for (const SolveCase& solve : cases)
    inputs.insert(inputs.end(), {solve.a, solve.b});
  std::vector<std::string> types;
  for (const Tensor& input : inputs) {
    std::vector<Index> dims(input.dims().begin(), input.dims().end());
    std::replace(dims.begin(), dims.end(), Index(symbolic), Index::Symbol("N"));
    types.push_back(Type::Ranked(input.element(), dims).ToString());
  }
  const ProgramBody solve = [&](Builder&, const Values& v) {
    Values solutions;
    for (size_t i = 0; i < cases.size(); ++i)
      solutions.push_back(
          TriangularSolve(v[2 * i], v[2 * i + 1], cases[i].options));
    return solutions;
  };
  ASSERT_OK_AND_ASSIGN(const Executable f,
                       CompileProgram(types, solve, options));
  ASSERT_OK_AND_ASSIGN(const Tensors x, Call(f, inputs));
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_TRUE(cases[i].IsSolvedBy(x[i])) << cases[i].ToString();
}

TEST_P(CoreRewritesTest, AllKindsOfUnrolledSolve) {
  const std::vector<SolveCase> cases = AllSolveCases({2, 9}, 3, 2);
  ASSERT_EQ(cases.size(), 96);
  ExpectSolved(cases, options());
}

TEST_P(CoreRewritesTest, AllKindsOfSolveInLoops) {
  ExpectSolved(AllSolveCases({3}, 40, 5), options());
}

// A symbolic order always goes to the library.
TEST_P(CoreRewritesTest, AllKindsOfLibrarySolve) {
  ExpectSolved(AllSolveCases({3}, 7, 5), options(), /*symbolic=*/7);
}

TEST_P(CoreRewritesTest, SolvesOfOtherShapes) {
  ExpectSolved(
      {MakeSolveCase(kF32, {}, {37}, 4, 4),
       MakeSolveCase(kF32, {}, {5}, 16, 16),
       MakeSolveCase(kF64, {.lower = false}, {19}, 9, 1),
       MakeSolveCase(kF32, {.left_side = false}, {}, 5, 70),
       MakeSolveCase(kF16, {}, {2}, 3, 3), MakeSolveCase(kF32, {}, {0}, 3, 3)},
      options());
}

}  // namespace
}  // namespace graft
