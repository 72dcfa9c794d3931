// Loops, branches and runs of kernels that become one kernel.

#include <string>
#include <vector>

#include "graft/backends/cpu/schedule.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Carried = absl::Span<const Value>;
using enum ElementType;

// The steps that each element takes to reach 1. A zero never would.
Values CollatzUnderVmap(Builder& b, const Values& x) {
  return {While(
      b, {x[0], x[0] * 0},
      [](Carried c) { return ReduceWith(Opcode::kOr, Ne(c[0], 1), {0}); },
      [](Carried c) {
        const Value next = Select(Eq(c[0] & 1, 0), c[0] / 2, c[0] * 3 + 1);
        return Values{Select(Ne(c[0], 1), next, c[0]),
                      Select(Ne(c[0], 1), c[1] + 1, c[1])};
      })[1]};
}

Values CollatzByHand(Builder& b, const Values& x) {
  const LoopDim i = b.Dim(Iterator::kParallel, "i", 0, x[0].dims()[0]);
  return b.Loop({{i}, x, x}, [&](Carried buffers) {
    const Values last = While(
        b, {b.Load(buffers[0], {i.variable}), b.Constant(kI32, 0)},
        [](Carried c) { return Ne(c[0], 1); },
        [&](Carried c) {
          const Values next = If(
              b, Eq(c[0] & 1, 0), [&] { return Values{c[0] / 2}; },
              [&] {
                return Repeat(b, 20, {c[0] * 3 - 19},
                              [](Carried y) { return Values{y[0] + 1}; });
              });
          return Values{next[0], c[1] + 1};
        });
    b.Store(last[1], buffers[1], {i.variable});
    return Values();
  });
}

// x[0] is a batch of states, and x[1] of matrices. x[2] counts the steps.
Values Filter(Builder& b, const Values& x) {
  return Repeat(b, x[2].dims()[0], {x[0]}, [&](Carried c) {
    const Value root = Cholesky(x[1] + MatMul(c[0], Transpose(c[0], {0, 2, 1})),
                                /*lower=*/true);
    return Values{Tanh(
        TriangularSolve(root, c[0] + 1, {.left_side = true, .lower = true}))};
  });
}
const std::vector<std::string>& FilterTypes() {
  static const auto* types =
      new std::vector<std::string>{"f32[B, 3, 1]", "f32[B, 3, 3]", "f32[T]"};
  return *types;
}

std::vector<Tensor> FilterInputs(int batch, int steps) {
  std::vector<double> identities;
  for (int i = 0; i < batch * 9; ++i)
    identities.push_back(i % 9 % 4 == 0 ? 1 + i % 7 : 0);
  return {RandomTensor(kF32, {batch, 3, 1}, 1),
          MakeTensor(kF32, {batch, 3, 3}, identities),
          RandomTensor(kF32, {steps}, 2)};
}

// The exponent of a Gaussian's density, and the logarithm of its scale.
Values Density(Builder&, const Values& x) {
  const Value root = Cholesky(x[1] * 2, /*lower=*/true);
  const Value y =
      TriangularSolve(root, x[0] - 1, {.left_side = true, .lower = true});
  return {Sum(y * y, {1, 2}) + Log(Sum(root, {1, 2}))};
}

// A walk whose steps take long to compute from x[0], but not from each other.
Values Walk(Builder& b, const Values& x) {
  const Value zero = b.Constant(kI32, 0);
  const Values last =
      Repeat(b, x[0].dims()[0], {zero, zero, x[0]}, [&](Carried c) {
        Value step = DynamicSlice(x[0], {c[0]}, {1});
        for (int round = 0; round < 12; ++round)
          step = (step * 77 + round) ^ ShiftRightLogical(step, 5);
        const Value place = c[1] * 3 + step;
        return Values{c[0] + 1, Reshape(place, Shape()),
                      DynamicUpdateSlice(c[2], place, {c[0]})};
      });
  return {last[1], last[2]};
}

class MergingTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(MergingTest, Backend::kCpu, Backend::kCuda);

TEST_P(MergingTest, EachElementStopsOnItsOwnAndIdleLanesDoNotRunOn) {
  for (const ProgramBody& body :
       {ProgramBody(CollatzUnderVmap), ProgramBody(CollatzByHand)}) {
    ASSERT_OK_AND_ASSIGN(const Executable steps,
                         CompileProgram({"i32[N]"}, body, options()));
    ASSERT_OK_AND_ASSIGN(
        const auto y, Call(steps, {MakeTensor(kI32, {5}, {27, 1, 6, 97, 2})}));
    EXPECT_EQ(ValuesOf(y[0]), (std::vector<double>{111, 0, 8, 118, 1}));
  }
}

TEST_P(MergingTest, FactorizationsGiveTheSameInsideAKernel) {
  for (const ProgramBody& body : {ProgramBody(Filter), ProgramBody(Density)}) {
    ASSERT_OK_AND_ASSIGN(const Executable merged,
                         CompileProgram(FilterTypes(), body, options()));
    ASSERT_OK_AND_ASSIGN(
        const Executable reference,
        CompileProgram(FilterTypes(), body, {.backend = Backend::kReference}));
    for (const auto& [batch, steps] : {std::pair(37, 11), {0, 3}, {5, 0}}) {
      ASSERT_OK_AND_ASSIGN(const auto actual,
                           Call(merged, FilterInputs(batch, steps)));
      ASSERT_OK_AND_ASSIGN(const auto expected,
                           Call(reference, FilterInputs(batch, steps)));
      EXPECT_TRUE(TensorsMatch(actual[0], expected[0], 1e-5));
    }
  }
}

TEST_P(MergingTest, LookingAheadKeepsTheOrderOfTrips) {
  for (const int trips : {13, 128, 300}) {
    const std::vector<Tensor> inputs = {RandomTensor(kI32, {trips}, 1)};
    ASSERT_OK_AND_ASSIGN(const auto actual,
                         RunProgram(inputs, Walk, options()));
    ASSERT_OK_AND_ASSIGN(
        const auto expected,
        RunProgram(inputs, Walk, {.backend = Backend::kReference}));
    EXPECT_TRUE(TensorsMatch(actual[0], expected[0]));
    EXPECT_TRUE(TensorsMatch(actual[1], expected[1]));
  }
}

TEST_P(MergingTest, DrawsInTwoBranchesShareOneCounter) {
  const auto program = [](Builder& b, const Values& x) {
    return Repeat(b, 12, {b.Constant(kI32, 0), x[0]}, [&](Carried c) {
      const Branch draw = [&] {
        return Values{b.Uniform(Type::Ranked(kF32, {1}), 0, 1)};
      };
      const Value drawn = Case(b, c[0] & 1, {draw, draw})[0];
      return Values{c[0] + 1, DynamicUpdateSlice(c[1], drawn, {c[0]})};
    });
  };
  const std::vector<Tensor> inputs = {RandomTensor(kF32, {12}, 1)};
  ASSERT_OK_AND_ASSIGN(const auto actual,
                       RunProgram(inputs, program, options()));
  ASSERT_OK_AND_ASSIGN(
      const auto expected,
      RunProgram(inputs, program, {.backend = Backend::kReference}));
  EXPECT_TRUE(TensorsMatch(actual[1], expected[1]));
}

TEST_P(MergingTest, AWhileThatAFailedAccessWouldKeepGoingIsRefused) {
  const auto search = [](Builder& b, const Values& x) {
    return b.Loop({{}, x, x}, [&](Carried buffers) {
      const Values found = While(
          b, {b.Constant(kI32, 0)},
          [&](Carried c) {
            return Le(b.Load(buffers[0], {b.ToIndex(c[0])}), 0);
          },
          [](Carried c) { return Values{c[0] + 1}; });
      b.Store(found[0], buffers[1], {0});
      return Values();
    });
  };
  EXPECT_TRUE(FailsWith(CompileProgram({"i32[4]"}, search, options()),
                        "clamp the index"));
}

TEST_P(MergingTest, AnIndexThatIsClampedFarFromZeroPicksItsElement) {
  const auto program = [](Builder& b, const Values& x) {
    return Repeat(b, 9, {x[0]}, [&](Carried c) {
      const Value y = c[0] + Reverse(c[0], {0}) / 2;
      return Values{Reindex(
          y, 0, y.shape(), {{x[1], 10, 14}},
          [](auto, auto indices) { return Source{{indices[0] - 10}}; })};
    });
  };
  const std::vector<Tensor> inputs = {RandomTensor(kI32, {4}, 1),
                                      MakeTensor(kI32, {4}, {12, 0, 99, 11})};
  ASSERT_OK_AND_ASSIGN(const auto actual,
                       RunProgram(inputs, program, options()));
  ASSERT_OK_AND_ASSIGN(
      const auto expected,
      RunProgram(inputs, program, {.backend = Backend::kReference}));
  EXPECT_TRUE(TensorsMatch(actual[0], expected[0]));
}

class EmulatedMergingTest : public EmulatorTest {};

TEST_F(EmulatedMergingTest, ABatchedFilterIsOneLaunchForAnyNumberOfSteps) {
  ASSERT_OK_AND_ASSIGN(
      const Executable filter,
      CompileProgram(FilterTypes(), Filter, {.backend = Backend::kCuda}));
  std::vector<size_t> launches;
  for (const int steps : {2, 40}) {
    emulator().StartCounting();
    EXPECT_OK(Call(filter, FilterInputs(10, steps)));
    launches.push_back(emulator().StopCounting().runs.size());
  }
  EXPECT_EQ(launches[0], launches[1]);
  EXPECT_LE(launches[0],
            3);  // With the copies into the carried buffer, and out.
}

struct Structure {
  int kernels = 0;
  int host_controls = 0;
  int vector_loops = 0;  // Those that carry vectors.
  int vector_products = 0;
  int ops = 0;
};

Structure StructureOf(const std::vector<std::string>& types,
                      const ProgramBody& body) {
  absl::StatusOr<Module> module = BuildProgram(types, body);
  EXPECT_OK(module);
  if (!module.ok()) return {};
  EXPECT_OK(RunPasses(DefaultPipeline(), CpuTarget(64), *module));
  Structure structure;
  module->main().body().Walk([&](Op& op) {
    ++structure.ops;
    structure.vector_products +=
        op.Is(Opcode::kMultiply) && op.result().rank() == 1;
    structure.kernels += op.Is(Opcode::kKernel);
    structure.host_controls += op.Has(kControl) && IsHostLevel(*op.block());
    structure.vector_loops += (op.Is(Opcode::kWhile) || op.Is(Opcode::kFor)) &&
                              op.num_results() > 0 && op.result().rank() == 1;
  });
  return structure;
}

TEST(MergedStructureTest, ABatchedDensityIsOneKernel) {
  EXPECT_EQ(StructureOf({"f32[B, 8, 1]", "f32[B, 8, 8]"}, Density).kernels, 1);
  EXPECT_EQ(
      StructureOf({"f32[999, 20, 1]", "f32[999, 20, 20]"}, Density).kernels, 1);
}

TEST(MergedStructureTest, TheBatchGoesAcrossLanes) {
  for (const Structure& structure : {StructureOf({"i32[N]"}, CollatzUnderVmap),
                                     StructureOf({"i32[N]"}, CollatzByHand),
                                     StructureOf(FilterTypes(), Filter)}) {
    EXPECT_EQ(structure.host_controls, 0);
    EXPECT_GT(structure.vector_loops, 0);
  }
}

TEST(MergedStructureTest, WhatNoTripCarriesGoesAcrossLanes) {
  EXPECT_GE(StructureOf({"i32[1000]"}, Walk).vector_products, 12);
  EXPECT_GE(StructureOf({"i32[N]"}, Walk).vector_products, 12);
}

TEST(MergedStructureTest, ALongRowUnderVmapStaysAnArray) {
  const auto halve = [](Builder& b, const Values& x) {
    const auto is_large = [](Value rows) {
      return Gt(Sum(rows, {1}, kKeepDims), 1);
    };
    return While(
        b, x,
        [&](Carried c) {
          return ReduceWith(Opcode::kOr, is_large(c[0]), {0, 1});
        },
        [&](Carried c) {
          return Values{Select(is_large(c[0]), c[0] / 2, c[0])};
        });
  };
  const Structure structure = StructureOf({"f32[B, 300]"}, halve);
  EXPECT_EQ(structure.host_controls, 0);
  EXPECT_LT(structure.ops, 900);
}

TEST(MergedStructureTest, CodeDoesNotGrowWithTheTrips) {
  EXPECT_EQ(
      StructureOf({"f32[64, 3, 1]", "f32[64, 3, 3]", "f32[100000]"}, Filter)
          .ops,
      StructureOf({"f32[64, 3, 1]", "f32[64, 3, 3]", "f32[10000000]"}, Filter)
          .ops);
}

TEST(MergedStructureTest, LoopsThatCoupleManyElementsStayOnTheHost) {
  const auto unfrozen = [](Builder& b, const Values& x) {
    return While(
        b, x,
        [](Carried c) { return ReduceWith(Opcode::kOr, Gt(c[0], 1), {0}); },
        [](Carried c) { return Values{c[0] / 2}; });
  };
  const auto mirrored = [](Builder& b, const Values& x) {
    return Repeat(b, 20, x, [](Carried c) {
      return Values{c[0] - Reverse(c[0], {0}) / 3};
    });
  };
  EXPECT_EQ(StructureOf({"f32[N]"}, unfrozen).host_controls, 1);
  EXPECT_EQ(StructureOf({"f32[N]"}, mirrored).host_controls, 1);
}

}  // namespace
}  // namespace graft
