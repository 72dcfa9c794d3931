// Loops over tensors that are too large for one kernel to run all the trips:
// what a trip launches, and what is done before the first.

#include "absl/strings/match.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Carried = absl::Span<const Value>;

// As JAX writes it, for a step whose state is also its output.
Value Scan(Builder& b, Value first, Value xs, const Index& trips,
           const std::function<Value(Value t)>& row_of,
           const std::function<Value(Value state, Value x)>& step) {
  const Value zero = b.Constant(kI64, 0);
  return Repeat(b, trips, {zero, first, b.Full(xs.type(), 7)}, [&](Carried c) {
    const Value row = row_of(c[0]);
    const Value next = step(c[1], Take(xs, row));
    const Value slice =
        BroadcastTo(next, Shape({1, xs.dims()[1], xs.dims()[2]}));
    return Values{c[0] + 1, next,
                  DynamicUpdateSlice(c[2], slice, {row, zero, zero})};
  })[2];
}

Value Forwards(Value t) { return t; }

// Each takes a series x[0] of T matrices, and a square matrix x[1].

Values Recurrence(Builder& b, const Values& x) {
  return {Scan(
      b, Take(x[0], b.Constant(kI64, 0)), x[0], x[0].dims()[0], Forwards,
      [&](Value h, Value input) { return Tanh(MatMul(h, x[1]) + input); })};
}

Values Gradient(Builder& b, const Values& x) {
  const Index& trips = x[0].dims()[0];
  const Value states = Recurrence(b, x)[0];
  const Value last = b.IndexValue(trips - 1);
  return {Scan(
      b, Take(states, last), states, trips, [&](Value t) { return last - t; },
      [&](Value g, Value h) {
        return DotGeneral(g * (1 - h * h), x[1], {{}, {1}}, {{}, {1}});
      })};
}

// The sum of the four neighbours, for all but the edges.
Value Neighbours(Value u) {
  const Index inner = u.dims()[0] - 2;
  Value sum;
  for (const auto& [i, j] : {std::pair{0, 1}, {2, 1}, {1, 0}, {1, 2}}) {
    const Value part = Slice(u, {i, j}, {inner + i, inner + j});
    sum = sum ? sum + part : part;
  }
  return sum;
}

Values Heat(Builder& b, const Values& x) {
  return Repeat(b, x[0].dims()[0], {x[1]}, [&](Carried c) {
    return Values{DynamicUpdateSlice(c[0], Neighbours(c[0]) / 4, {1, 1})};
  });
}

Value Dot(Value x, Value y) { return MatMul(Flatten(x), Flatten(y)); }

Values ConjugateGradients(Builder& b, const Values& x) {
  const Values first = {x[1] * 0, x[1], x[1], Dot(x[1], x[1])};
  return {Repeat(b, x[0].dims()[0], first, [&](Carried c) {
    const Value image = 5 * c[2] - Neighbours(Pad(c[2], 0, {1, 1}, {1, 1}));
    const Value length = c[3] / Dot(c[2], image);
    const Value residual = c[1] - length * image;
    const Value norm = Dot(residual, residual);
    const Value solution = c[0] + length * c[2];
    return Values{solution, residual, residual + norm / c[3] * c[2], norm};
  })[0]};
}

// The transform's kernels appear only after the rules have hoisted what they
// can.
Values Damping(Builder& b, const Values& x) {
  return Repeat(b, x[0].dims()[0], {x[1]}, [&](Carried c) {
    const Value gain =
        Fft(Complex(x[1], 0), FftType::kFft, {x[1].dims()[1].constant()});
    return Values{c[0] * Real(gain)};
  });
}

struct Program {
  const char* name;
  Values (*body)(Builder&, const Values&);
  // In one trip of each loop, without those that only move scalars. A step with
  // a product may lay out an operand, multiply, finish, and stack a row.
  int most_kernels;
};

constexpr Program kPrograms[] = {
    {"heat", Heat, 1},
    {"recurrence", Recurrence, 4},
    {"gradient", Gradient, 8},
    {"damping", Damping, 1},
    {"conjugate gradients", ConjugateGradients, 2}};

Module After(absl::string_view last, const ProgramBody& body) {
  return BuildThrough(last, CpuTarget(64), {"f32[T, 16, 512]", "f32[512, 512]"},
                      body);
}

TEST(LargeLoopTest, NothingIsCopiedFilledOrComputedAgain) {
  for (const Program& program : kPrograms) {
    const Module module = After("fuse", program.body);
    SCOPED_TRACE(PrintText(module));
    int kernels = 0;
    module.main().body().Walk([&](Op& op) {
      if (!IsHostLevel(*op.block())) return;
      const bool is_in_a_trip = op.parent() != nullptr;
      if (op.Is(Opcode::kAlloc) && is_in_a_trip) {
        EXPECT_FALSE(
            absl::StrContains(op.attributes().GetString("reason"), "copy"));
      }
      if (!op.Is(Opcode::kLoop)) return;
      const Value output = LoopView(op).outputs()[0];
      kernels += is_in_a_trip && output.rank() > 0 ? 1 : 0;
      // Only a trip writes to a stack.
      EXPECT_TRUE(is_in_a_trip || output.shape().StaticDims());
    });
    EXPECT_GT(kernels, 0) << program.name;
    EXPECT_LE(kernels, program.most_kernels) << program.name;
  }
}

TEST(LargeLoopTest, ADotOfFlattenedGridsWalksTheirRows) {
  int vector_loads = 0;
  After("schedule", ConjugateGradients).main().body().Walk([&](Op& op) {
    if (!op.Is(Opcode::kLoad) || !op.attributes().Has("lane")) return;
    ++vector_loads;
    EXPECT_EQ(op.attributes().GetIndexes("at")[0].StrideOf(
                  op.attributes().GetIndex("lane").AsAtom()->name),
              Index(1));
  });
  EXPECT_GT(vector_loads, 0);
}

class LargeLoopResultTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(LargeLoopResultTest, Backend::kCpu, Backend::kCuda);

// Each leaves rows of the stack as they started.
Values PartialScans(Builder& b, const Values& x) {
  const Index& rows = x[0].dims()[0];
  const Value first = Take(x[0], b.Constant(kI64, 0));
  return {
      Scan(b, first, x[0], rows - 2, Forwards, std::plus()),
      Scan(
          b, first, x[0], rows - 1, [](Value t) { return t + 1; }, std::plus()),
      Scan(
          b, first, x[0], rows, [](Value t) { return t * 2; }, std::plus())};
}

TEST_P(LargeLoopResultTest, MatchTheInterpreter) {
  const std::vector<std::string> types = {"f32[T, 3, 21]", "f32[21, 21]"};
  for (const auto body :
       {Gradient, ConjugateGradients, Damping, PartialScans}) {
    ASSERT_OK_AND_ASSIGN(const Executable f,
                         CompileProgram(types, body, options()));
    ASSERT_OK_AND_ASSIGN(const Executable reference,
                         CompileProgram(types, body, {Backend::kReference}));
    for (const int64_t trips : {6, 1}) {
      const std::vector<Tensor> inputs = {
          RandomTensor(kF32, {trips, 3, 21}, 1),
          RandomTensor(kF32, {21, 21}, 2, -0.3, 0.3)};
      ASSERT_OK_AND_ASSIGN(const auto actual, Call(f, inputs));
      ASSERT_OK_AND_ASSIGN(const auto expected, Call(reference, inputs));
      for (size_t i = 0; i < expected.size(); ++i)
        EXPECT_TRUE(TensorsMatch(actual[i], expected[i], 1e-4)) << i;
    }
  }
}

class LargeLoopEmulatorTest : public EmulatorTest {};

// So no trip waits, allocates or copies through the driver.
TEST_F(LargeLoopEmulatorTest, ATripIsOneLaunchAndNothingElse) {
  // Three of them borrow the context.
  constexpr int64_t kCallsForALaunch = 4;
  for (const auto body : {Heat, Recurrence}) {
    ASSERT_OK_AND_ASSIGN(const Executable f,
                         CompileProgram({"f32[T, 2, 96]", "f32[96, 96]"}, body,
                                        {Backend::kCuda}));
    const auto calls = [&](int64_t trips) {
      const std::vector<Tensor> inputs = {RandomTensor(kF32, {trips, 2, 96}, 1),
                                          RandomTensor(kF32, {96, 96}, 2)};
      emulator().StartCounting();
      EXPECT_OK(Call(f, inputs));
      return emulator().StopCounting().driver_calls;
    };
    calls(14);  // The first call loads the libraries, and makes the arena.
    const int64_t few = calls(6);
    EXPECT_LE(calls(10), few + 4 * kCallsForALaunch);
  }
}

}  // namespace
}  // namespace graft
