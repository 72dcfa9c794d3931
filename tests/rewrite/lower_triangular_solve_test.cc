#include "graft/rewrite/lowerings/solves/lower_triangular_solve.h"

#include <cmath>
#include <vector>

#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/verifier.h"
#include "graft/rewrite/target.h"
#include "tests/support/solve_cases.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

int Count(const Module& module, Opcode opcode) {
  int count = 0;
  module.main().body().Walk([&](Op& op) { count += op.Is(opcode) ? 1 : 0; });
  return count;
}

void ExpectSolves(const Module& module, const SolveCase& solve) {
  ASSERT_OK_AND_ASSIGN(const auto x, Interpret(module, {solve.a, solve.b}));
  EXPECT_TRUE(solve.IsSolvedBy(x[0]));
}

// The parameter is the largest order that is generated.
class BothForms : public testing::TestWithParam<int> {
 protected:
  static void Lower(Module& module) {
    ASSERT_OK(LowerTriangularSolve(module,
                                   {.max_generated_solve_order = GetParam()}));
    ASSERT_OK(Verify(module));
    EXPECT_EQ(Count(module, Opcode::kTrsm), GetParam() == 0 ? 1 : 0);
    EXPECT_EQ(Count(module, Opcode::kLoop), GetParam() == 0 ? 0 : 1);
  }

  static void ExpectSolvesBeforeAndAfter(const SolveCase& solve) {
    ASSERT_OK_AND_ASSIGN(Module module, SolveProgram(solve));
    ExpectSolves(module, solve);
    Lower(module);
    ExpectSolves(module, solve);
  }
};

INSTANTIATE_TEST_SUITE_P(Solve, BothForms, testing::Values(0, 8));

TEST_P(BothForms, AllKinds) {
  const std::vector<SolveCase> cases = AllSolveCases({2, 2}, 4, 3);
  EXPECT_EQ(cases.size(), 96);
  for (const SolveCase& solve : cases) ExpectSolvesBeforeAndAfter(solve);
}

TEST_P(BothForms, Halves) {
  for (ElementType element : {kF16, kBF16}) {
    ExpectSolvesBeforeAndAfter(MakeSolveCase(element, {}, {2}, 8, 2));
  }
}

TEST_P(BothForms, UnbatchedAndEmpty) {
  ExpectSolvesBeforeAndAfter(MakeSolveCase(kF32, {}, {}, 1, 1));
  ExpectSolvesBeforeAndAfter(MakeSolveCase(kF32, {}, {0}, 3, 2));
  ExpectSolvesBeforeAndAfter(MakeSolveCase(kF32, {}, {2}, 3, 0));
}

TEST_P(BothForms, SymbolicBatchAndSides) {
  Builder builder;
  const Value a = builder.Input("a", "f32[P, Q, 3, 3]");
  builder.Output("x",
                 TriangularSolve(a, builder.Input("b", "f32[P, Q, 3, N]")));
  ASSERT_OK_AND_ASSIGN(Module module, std::move(builder).Finish());
  Lower(module);
  ExpectSolves(module, MakeSolveCase(kF32, {}, {1, 1}, 3, 1));
  ExpectSolves(module, MakeSolveCase(kF32, {}, {2, 3}, 3, 5));
}

TEST_P(BothForms, SharedMatrixIsNotCopiedOut) {
  for (ElementType element : {kF16, kC64}) {
    SolveCase solve = MakeSolveCase(element, {}, {3, 2}, 4, 2);
    solve.a = MakeSolveCase(element, {}, {}, 4, 2).a;
    ASSERT_OK_AND_ASSIGN(Module module, SolveProgram(solve));
    Lower(module);
    EXPECT_EQ(Count(module, Opcode::kBroadcastInDim), 0);
    ExpectSolves(module, solve);
  }
}

// The bits of `transposed` are for A, B and the result.
absl::StatusOr<Module> TransposedProgram(ElementType element,
                                         const SolveOptions& options,
                                         int transposed) {
  Builder builder;
  const auto maybe_transpose = [&](Value x, int bit) {
    return (transposed >> bit & 1) != 0 ? Transpose(x, {0, 2, 1}) : x;
  };
  std::vector<Index> dims = {1, 3, 2};
  if (options.left_side == ((transposed & 2) != 0)) std::swap(dims[1], dims[2]);
  const Value a =
      maybe_transpose(builder.Input("a", Type::Ranked(element, {1, 3, 3})), 0);
  const Value b =
      maybe_transpose(builder.Input("b", Type::Ranked(element, dims)), 1);
  builder.Output("x", maybe_transpose(TriangularSolve(a, b, options), 2));
  return std::move(builder).Finish();
}

TEST_P(BothForms, TransposesFold) {
  for (const SolveOptions& options : AllSolveOptions()) {
    for (int transposed = 1; transposed < 8; ++transposed) {
      ASSERT_OK_AND_ASSIGN(Module module,
                           TransposedProgram(kC128, options, transposed));
      std::vector<Tensor> inputs;
      for (Value input : module.main().inputs()) {
        inputs.push_back(RandomTensor(kC128, *input.shape().StaticDims(),
                                      inputs.size(), 1, 2));
      }
      ASSERT_OK_AND_ASSIGN(const auto before, Interpret(module, inputs));
      Lower(module);
      ASSERT_OK_AND_ASSIGN(const auto after, Interpret(module, inputs));
      EXPECT_TRUE(TensorsMatch(after[0], before[0], 1e-13));

      // A library call transposes B as it copies it, if only the result is
      // transposed or only B; and an adjoint needs A in the result's layout.
      int kept = 0;
      const auto differ = [&](int bit) {
        return (transposed >> bit & 1) ^ (transposed >> 2);
      };
      if (GetParam() == 0) {
        kept = differ(1) +
               (options.transpose_a == SolveOptions::kAdjoint ? differ(0) : 0);
      }
      EXPECT_EQ(Count(module, Opcode::kTranspose), kept);
    }
  }
}

// Plain blocks, blocks in copies, and blocks whose sums threads may share.
TEST(Solve, AllKindsInBlocks) {
  constexpr struct {
    int64_t batch, order;
    bool has_many_threads;
  } kForms[] = {{1, 9, false}, {4, 9, false}, {1, 17, true}};
  for (const auto& form : kForms) {
    for (const SolveOptions& options : AllSolveOptions()) {
      const SolveCase solve =
          MakeSolveCase(kC64, options, {form.batch}, form.order, 2);
      ASSERT_OK_AND_ASSIGN(Module module, SolveProgram(solve));
      ASSERT_OK(LowerTriangularSolve(
          module, {.max_generated_solve_order = 32,
                   .has_many_threads = form.has_many_threads}));
      EXPECT_GT(Count(module, Opcode::kLoop), 2);
      ExpectSolves(module, solve);
    }
  }
}

TEST(Solve, OtherOrdersGoToTheLibrary) {
  for (const char* type : {"f64[9, 9]", "f64[N, N]"}) {
    Builder builder;
    const Value a = builder.Input("a", type);
    builder.Output("x", TriangularSolve(a, builder.Input("b", type)));
    ASSERT_OK_AND_ASSIGN(Module module, std::move(builder).Finish());
    ASSERT_OK(LowerTriangularSolve(module, {.max_generated_solve_order = 8}));
    EXPECT_EQ(Count(module, Opcode::kTrsm), 1);
    ExpectSolves(module, MakeSolveCase(kF64, {}, {}, 9, 9));
  }
}

TEST(Solve, ResidualCheckRejectsWrongSolutions) {
  const SolveCase solve = MakeSolveCase(kF32, {}, {2}, 4, 2);
  ASSERT_OK_AND_ASSIGN(const Module module, SolveProgram(solve));
  ASSERT_OK_AND_ASSIGN(auto x, Interpret(module, {solve.a, solve.b}));
  const double last = x[0].GetReal(15);
  for (double wrong : {last * 1.0001, last * NAN, last * INFINITY}) {
    x[0].SetReal(15, wrong);
    EXPECT_FALSE(solve.IsSolvedBy(x[0]));
  }
}

}  // namespace
}  // namespace graft
