// Whole programs, compiled for each CPU level by GCC and by Clang, against the
// interpreter.

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/backends/cpu/compiler.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/graft.h"
#include "tests/backends/run_program.h"
#include "tests/backends/scoped_variable.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Carried = absl::Span<const Value>;

// It leaves a tail at every vector width.
constexpr int64_t kLength = 83;

// The parameters are a compiler and a level.
class PortabilityTest
    : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    const CpuLevel* level = FindCpuLevel(arch_);
    if (level != nullptr && !level->runs_here)
      GTEST_SKIP() << "this processor can't run " << arch_;
    if (!CpuCompiler::Find(arch_).ok())
      GTEST_SKIP() << std::get<0>(GetParam()) << " is not installed";
  }

  // `types` replace those of the first inputs.
  void ExpectAsInterpreted(const std::vector<Tensor>& inputs,
                           const ProgramBody& body, double tolerance,
                           std::vector<std::string> types = {}) const {
    while (types.size() < inputs.size())
      types.push_back(inputs[types.size()].type().ToString());
    ASSERT_OK_AND_ASSIGN(
        const auto expected,
        RunProgram(inputs, body, {.backend = Backend::kReference}));
    ASSERT_OK_AND_ASSIGN(Module module, BuildProgram(types, body));
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         CompileForArch(std::move(module)));
    ASSERT_OK_AND_ASSIGN(const auto actual, Call(executable, inputs));
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i], tolerance))
          << "output " << i;
    }
  }

 private:
  absl::StatusOr<Executable> CompileForArch(Module module) const {
    const CompileOptions cpu = {.backend = Backend::kCpu};
    if (arch_ == kThisCpu) return Compile(std::move(module), cpu);
    GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                           CompileToBytes(module, {.archs = {arch_}}));
    GRAFT_ASSIGN_OR_RETURN(CompiledFile file, CompiledFile::Parse(bytes));
    // So that only the file's own code can run.
    const ScopedVariable no_compiler("GRAFT_CXX", "/no/compiler");
    return Compile(std::move(file), cpu);
  }

  const ScopedVariable compiler_ = {"GRAFT_CXX", std::get<0>(GetParam())};
  const std::string arch_ = std::get<1>(GetParam());
};

std::vector<std::string> Archs() {
  std::vector<std::string> archs = {std::string(kThisCpu)};
  for (const CpuLevel& level : CpuLevels()) {
    if (level.compiles_here) archs.emplace_back(level.name);
  }
  return archs;
}

INSTANTIATE_TEST_SUITE_P(, PortabilityTest,
                         testing::Combine(testing::Values("g++", "clang++"),
                                          testing::ValuesIn(Archs())),
                         [](const auto& test) {
                           return absl::StrReplaceAll(
                               std::get<0>(test.param) + "_" +
                                   std::get<1>(test.param),
                               {{"+", "x"}, {"-", "_"}});
                         });

// Its first elements are those that instructions treat in different ways.
Tensor AwkwardFloats(ElementType element) {
  Tensor x = RandomTensor(element, {kLength}, 1, -9, 9);
  int64_t i = 0;
  for (const double value : {0.0, -0.0, 0.5, -2.5, 1e-40, 1e-6, 7e4, 3e9, -3e9,
                             1e30, kInf, -kInf, kNan}) {
    x.SetReal(i++, value);
  }
  return x;
}

TEST_P(PortabilityTest, FloatArithmeticAndConversionsAreExact) {
  const auto program = [](Builder&, const Values& x) {
    Values y;
    for (const ElementType element : {kF16, kBF16, kF32, kF64}) {
      const Value f = Convert(x[0], element);
      y.push_back(f * f - Sqrt(Abs(f)) / 3);
      y.push_back(Maximum(Floor(f), RoundNearestEven(-f)));
    }
    for (const ElementType element : {kBool, kI8, kI32, kU32, kI64, kU64})
      y.push_back(Convert(x[0], element));
    return y;
  };
  ExpectAsInterpreted({AwkwardFloats(kF64)}, program, 0, {"f64[N]"});
}

TEST_P(PortabilityTest, IntegerArithmeticIsExact) {
  const auto program = [](Builder& b, const Values& x) {
    Values y = {b.Uniform(x[0].type(), 0, 1000)};
    for (const ElementType element : {kI8, kU16, kI32, kU64}) {
      const Value i = Convert(x[0], element);
      y.push_back(Select(Gt(i, 9), ShiftRightArithmetic(i, i & 63), i * i));
      y.push_back(i / (i & 3) + Popcnt(i) + CountLeadingZeros(i));
      y.push_back(Convert(Mulhi(i, i), kF32));
    }
    return y;
  };
  ExpectAsInterpreted({RandomTensor(kI64, {kLength}, 1)}, program, 0);
}

TEST_P(PortabilityTest, MathsFunctionsAndNormalsAreClose) {
  const auto program = [](Builder& b, const Values& x) {
    Values y = {b.Normal(x[0].type(), 0, 1), Erfc(x[0]), Exp(x[1]) / x[1]};
    for (const Value f : {x[0], Convert(x[0], kF64)}) {
      y.insert(y.end(),
               {Exp(f), Log(f), Tanh(f), Sin(f), Erf(f), Power(f, -f), f % 3});
    }
    return y;
  };
  ExpectAsInterpreted({AwkwardFloats(kF32), RandomTensor(kC64, {kLength}, 2)},
                      program, 2e-6);
}

TEST_P(PortabilityTest, ReductionsTransposesAndGathersAreExact) {
  const auto program = [](Builder&, const Values& x) {
    return Values{Max(x[0], {1}),
                  Sum(x[1], {0}),
                  Transpose(x[0], {1, 0}),
                  Take(Flatten(x[0]), Convert(x[1], kI32) / 32),
                  Pad(x[1], 7, {0, 2}, {0, 1}),
                  Argsort(x[0])};
  };
  ExpectAsInterpreted(
      {RandomTensor(kF32, {19, 37}, 1), RandomTensor(kI16, {19, 37}, 2)},
      program, 0, {"f32[N, 37]", "i16[N, 37]"});
}

TEST_P(PortabilityTest, ProductsSolvesAndLoopsAreClose) {
  const auto program = [](Builder& b, const Values& x) {
    // Each element takes its own number of trips, as under vmap.
    const Values halved = While(
        b, {x[4]},
        [](Carried c) { return ReduceWith(Opcode::kOr, Gt(c[0], 1), {0}); },
        [](Carried c) { return Values{Select(Gt(c[0], 1), c[0] / 2, c[0])}; });
    return Values{MatMul(x[0], x[1]), TriangularSolve(x[2], x[3]), halved[0]};
  };
  ExpectAsInterpreted(
      {RandomTensor(kF32, {36, 21}, 1), RandomTensor(kF32, {21, 29}, 2),
       RandomTensor(kF64, {kLength, 3, 3}, 3, 1, 2),
       RandomTensor(kF64, {kLength, 3, 1}, 4),
       RandomTensor(kF32, {kLength}, 5, 0, 100)},
      program, 1e-5);
}

}  // namespace
}  // namespace graft
