// Runs the JAX exports in tests/exports, or in the folder GRAFT_EXPORTS, and
// compares with the results that JAX gave.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "graft/ir/formats/npz.h"
#include "graft/ir/formats/program.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

std::vector<std::filesystem::path> Exports() {
  const char* folder = std::getenv("GRAFT_EXPORTS");
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(
           folder != nullptr ? folder : SourcePath("tests/exports"))) {
    if (entry.path().extension() == ".mlir") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

class ExportsTest : public BackendTest {
 protected:
  static void CompareWithJax(std::filesystem::path path) {
    ASSERT_OK_AND_ASSIGN(Module module, ReadProgram(path));
    ASSERT_OK_AND_ASSIGN(const Executable program,
                         Compile(std::move(module), options()));
    ASSERT_OK_AND_ASSIGN(const std::vector<NamedTensor> arrays,
                         ReadNpz(path.replace_extension(".npz")));
    ASSERT_FALSE(arrays.empty());
    // Each call's inputs are followed by its results.
    for (auto next = arrays.begin(); next != arrays.end();) {
      std::vector<TensorView> inputs;
      for (; next != arrays.end() && absl::StrContains(next->name, "input");
           ++next) {
        inputs.push_back(next->tensor.view());
      }
      ASSERT_OK_AND_ASSIGN(const auto results, program.Run(inputs));
      ASSERT_FALSE(results.empty());
      for (const Tensor& result : results) {
        ASSERT_TRUE(next != arrays.end());
        EXPECT_TRUE(TensorsMatch(result, next->tensor, 1e-5)) << next->name;
        ++next;
      }
    }
  }
};
GRAFT_TEST_ON_ALL_BACKENDS(ExportsTest);

TEST_P(ExportsTest, MatchJax) {
  ASSERT_FALSE(Exports().empty());
  for (const std::filesystem::path& path : Exports()) {
    SCOPED_TRACE(path.filename());
    CompareWithJax(path);
  }
}

TEST_P(ExportsTest, AnAssertionFailsTheCallWithItsOwnMessage) {
  ASSERT_OK_AND_ASSIGN(Module module,
                       ReadProgram(SourcePath("tests/exports/series.mlir")));
  ASSERT_OK_AND_ASSIGN(const Executable program,
                       Compile(std::move(module), options()));
  const Tensor start = MakeTensor(ElementType::kI32, {}, {0});
  const auto run = [&](int64_t size) {
    return program.Run(
        {RandomTensor(ElementType::kF32, {size}, 1).view(), start.view()});
  };
  EXPECT_TRUE(FailsWith(run(7), "Division had remainder 1 when computing"));
  EXPECT_TRUE(FailsWith(run(2), "greater or equal to 0, but found -1"));
}

class EmulatedExportsTest : public EmulatorTest {};

// The steps are the first dimension of each program's last input.
TEST_F(EmulatedExportsTest, AScanTakesTheSameLaunchesForAnyNumberOfSteps) {
  for (const std::string name : {"pendulum", "kalman", "metropolis"}) {
    ASSERT_OK_AND_ASSIGN(
        Module module,
        ReadProgram(SourcePath("tests/exports/" + name + ".mlir")));
    const std::vector<Type> types = TypesOf(module.main().inputs());
    ASSERT_OK_AND_ASSIGN(
        const Executable program,
        Compile(std::move(module), {.backend = Backend::kCuda}));
    std::vector<size_t> launches;
    for (const int64_t steps : {3, 150}) {
      std::vector<Tensor> inputs;
      for (const Type& type : types) {
        std::vector<int64_t> dims;
        for (const Index& dim : type.dims())
          dims.push_back(dim.is_constant() ? dim.constant() : steps);
        inputs.push_back(RandomTensor(type.element, dims, 1));
      }
      emulator().StartCounting();
      EXPECT_OK(Call(program, inputs));
      launches.push_back(emulator().StopCounting().runs.size());
    }
    EXPECT_EQ(launches[0], launches[1]) << name;
    EXPECT_LE(launches[1], 5) << name;
  }
}

TEST(Exports, InputsAndSymbolsHaveTheUsersNames) {
  ASSERT_OK_AND_ASSIGN(const Module module,
                       ReadProgram(SourcePath("tests/exports/attention.mlir")));
  ASSERT_EQ(module.main().inputs().size(), 1);
  EXPECT_EQ(module.main().inputs()[0].name(), "tokens");
  EXPECT_EQ(module.main().inputs()[0].type().ToString(), "i32[b, n]");
}

}  // namespace
}  // namespace graft
