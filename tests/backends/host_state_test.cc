// Results don't depend on the state of the process that calls Graft.

#include <unistd.h>

#include <cfenv>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "graft/backends/cpu/threads.h"
#include "graft/backends/emit.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// Flushes subnormals, rounds down and traps, until it ends.
class OddFloatMode {
 public:
  OddFloatMode() {
    std::fegetenv(&before_);
    std::fenv_t odd = before_;
#if defined(__x86_64__)
    odd.__mxcsr |= 0x8040;
#else
    odd.__fpcr |= 1 << 24;
#endif
    std::fesetenv(&odd);
    std::fesetround(FE_DOWNWARD);
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO);
  }
  ~OddFloatMode() { std::fesetenv(&before_); }

  static bool IsSet() {
    const volatile float tiny = 1e-20F;
    return tiny * tiny == 0 && std::fegetround() == FE_DOWNWARD;
  }

 private:
  std::fenv_t before_ = {};
};

// Each output would show the mode: in parsing, in folding, or in a kernel.
constexpr absl::string_view kSensitive = R"(
func @main(%x: f32[N]) -> (parsed, folded, square, third, infinite, erf) {
  %parsed = constant {value = [0.1, 1e-40]} : f32[2]
  %tiny = constant {value = f32[] 1e-20}
  %folded = multiply %tiny, %tiny
  %square = multiply %x, %x
  %three = constant {value = f32[] 3}
  %third = divide %x, %three
  %zero = subtract %x, %x
  %infinite = divide %x, %zero
  %erf = erf_inv %third
  return %parsed, %folded, %square, %third, %infinite, %erf
})";

class FloatModeTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(FloatModeTest);

TEST_P(FloatModeTest, ChangesNoResultAndIsRestored) {
  const Tensor x = RandomTensor(ElementType::kF32, {64}, 1, 1e-21, 1e-20);
  const auto run = [&]() -> absl::StatusOr<std::vector<Tensor>> {
    GRAFT_ASSIGN_OR_RETURN(Module module, ParseProgram(kSensitive));
    CompileOptions uncached = options();
    uncached.pipeline = DefaultPipeline();
    GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                           Compile(std::move(module), uncached));
    return Call(executable, {x});
  };
  ASSERT_OK_AND_ASSIGN(const auto expected, run());
  const OddFloatMode odd;
  ASSERT_OK_AND_ASSIGN(const auto actual, run());
  EXPECT_TRUE(actual == expected);
  EXPECT_TRUE(OddFloatMode::IsSet());
}

TEST(CallersFloatModeTest, ChangesNothingThatIsReadBuiltOrPrinted) {
  const auto texts = [] {
    const Module module = ParseProgram(kSensitive).value();
    const std::string json = PrintJson(module).value();
    const auto scale = [](Builder&, const std::vector<Value>& x) {
      return std::vector{x[0] * 0.1 + 1e-40 + 16777219};
    };
    return std::vector{
        json, PrintText(ParseProgram(json).value()),
        PrintText(BuildProgram({"f32[N]"}, scale).value()),
        PrintText(ParseProgram(R"(func.func @main() -> tensor<2xf32> {
          %0 = stablehlo.constant dense<[0.1, 1.0e-40]> : tensor<2xf32>
          return %0 : tensor<2xf32> })")
                      .value()),
        Emit(ParseProgram(json).value(), {.target = Backend::kCpu}).value()};
  };
  const std::vector<std::string> expected = texts();
  const OddFloatMode odd;
  EXPECT_EQ(texts(), expected);
}

TEST(CallersFloatModeTest, ReachesNoWorker) {
  const OddFloatMode odd;
  // The workers of a new thread start in its mode.
  std::thread([] {
    RunRanges({2}, 2, 2, [](int64_t, int64_t) {
      const volatile float tiny = 1e-20F;
      EXPECT_GT(tiny * tiny, 0);
      EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    });
    EXPECT_TRUE(OddFloatMode::IsSet());
  }).join();
}

TEST(ForkTest, AChildCallsWhatItsParentRanOnThreads) {
  // A kernel, and a pipeline of library calls.
  const auto program = [](Builder&, const std::vector<Value>& x) {
    return std::vector{Cholesky(Exp(x[0]))};
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable executable,
      CompileProgram({"f32[600, 600]"}, program,
                     {.backend = Backend::kCpu, .threads = 2}));
  Tensor x = RandomTensor(ElementType::kF32, {600, 600}, 1, -1, 0);
  for (int64_t i = 0; i < 600; ++i) x.SetReal(i * 601, 7);
  ASSERT_OK_AND_ASSIGN(const auto expected, Call(executable, {x}));
  const auto child = [&] {
    alarm(60);
    _exit(Call(executable, {x}).value() == expected ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "fast");  // A fork, with no exec.
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace graft
