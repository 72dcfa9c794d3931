// Random programs against the interpreter: after each pass, under the targets'
// schedules and random ones, and as compiled code.

#include <random>
#include <string>
#include <vector>

#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/backends/executable.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/verifier.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/schedule.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/random_loops.h"
#include "tests/support/random_programs.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Results = std::vector<std::vector<Tensor>>;

// One in three is made of loops and branches, and so is each from a million on.
absl::StatusOr<RandomProgram> ProgramFor(uint64_t seed, int64_t max_elements) {
  return seed >= 1000000 || seed / 3 % 3 == 2
             ? MakeRandomLoops(seed)
             : MakeRandomProgram(seed, max_elements);
}

absl::StatusOr<Results> InterpretAll(const Module& module,
                                     const RandomProgram& program) {
  Results results;
  for (const std::vector<Tensor>& inputs : program.calls) {
    GRAFT_ASSIGN_OR_RETURN(results.emplace_back(), Interpret(module, inputs));
  }
  return results;
}

absl::Status Compare(const Results& actual, const Results& expected) {
  for (size_t call = 0; call < expected.size(); ++call) {
    for (size_t i = 0; i < expected[call].size(); ++i) {
      const testing::AssertionResult same =
          TensorsMatch(actual[call][i], expected[call][i]);
      if (!same)
        return Invalid("call ", call, ", output ", i, ": ", same.message());
    }
  }
  return absl::OkStatus();
}

// Any legal splits and cuts, with factors small enough for small tensors.
class RandomChooser {
 public:
  explicit RandomChooser(uint64_t seed) : random_(seed) {}

  std::vector<Variant> operator()(const KernelFacts& facts) {
    if (facts.can_cut && !facts.is_part && Below(3) == 0)
      return {{{}, {.cut = {1 + Below(20), Below(2) == 0}}}};
    Schedule schedule;
    Split(facts.root, /*has_lanes=*/false, /*copies=*/1, schedule);
    if (!facts.can_share_rows) return {{{}, schedule}};
    Schedule staged = schedule;
    staged.staging = {40};
    for (const DimFacts& dim : facts.root.dims) staged.splits.erase(dim.name);
    return {{{40 - facts.LongestRow()}, staged}, {{}, schedule}};
  }

 private:
  int Below(int n) { return static_cast<int>(random_() % n); }

  void Split(const LoopFacts& loop, bool has_lanes, int copies,
             Schedule& schedule) {
    for (const DimFacts& dim : loop.dims) {
      graft::Split& split = schedule.splits[dim.name] = {.serial = 1 + Below(3),
                                                         .peel = Below(2) == 0};
      if (!dim.can_interleave) continue;
      if (copies < 4) split.copies = 1 + Below(4);
      if (!has_lanes && Below(2) == 0) split.lanes = 2 << Below(3);
      copies *= split.copies;
      has_lanes |= split.lanes > 1;
    }
    for (const LoopFacts& inner : loop.inner)
      Split(inner, has_lanes, copies, schedule);
  }

  std::mt19937_64 random_;
};

void ExpectPassesKeepResults(
    const std::function<Target(uint64_t seed)>& target_for, int count) {
  for (const uint64_t seed : FuzzSeeds(count)) {
    ASSERT_OK_AND_ASSIGN(RandomProgram program, ProgramFor(seed, 1200));
    const std::string source = PrintText(program.module);
    ASSERT_OK_AND_ASSIGN(const Results expected,
                         InterpretAll(program.module, program));
    const auto check = [&](const Pass& pass,
                           const Module& module) -> absl::Status {
      GRAFT_RETURN_IF_ERROR(WithContext(Verify(module), pass.name));
      if (pass.name != "fuse" && pass.name != "plan-buffers")
        return absl::OkStatus();
      const absl::StatusOr<Results> actual = InterpretAll(module, program);
      return WithContext(
          actual.ok() ? Compare(*actual, expected) : actual.status(),
          pass.name);
    };
    EXPECT_OK(
        RunPasses(DefaultPipeline(), target_for(seed), program.module, check))
        << "seed " << seed << "\n"
        << source;
  }
}

TEST(DifferentialPassesTest, CpuSchedules) {
  ExpectPassesKeepResults(
      [](uint64_t seed) { return CpuTarget(16 << seed % 3); }, 60);
}

TEST(DifferentialPassesTest, CudaSchedules) {
  ExpectPassesKeepResults([](uint64_t) { return CudaTarget(); }, 30);
}

TEST(DifferentialPassesTest, RandomSchedules) {
  ExpectPassesKeepResults(
      [](uint64_t seed) {
        return Target{.name = "random",
                      .choose_schedules = RandomChooser(seed)};
      },
      100);
}

class DifferentialTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(DifferentialTest, Backend::kCpu, Backend::kCuda);

TEST_P(DifferentialTest, CompiledCodeMatchesTheInterpreter) {
  for (const uint64_t seed : FuzzSeeds(backend() == Backend::kCpu ? 40 : 15)) {
    ASSERT_OK_AND_ASSIGN(RandomProgram program, ProgramFor(seed, 50000));
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", PrintText(program.module)));
    ASSERT_OK_AND_ASSIGN(const Results expected,
                         InterpretAll(program.module, program));
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         Compile(std::move(program.module), options()));
    Results actual;
    for (const std::vector<Tensor>& inputs : program.calls) {
      ASSERT_OK_AND_ASSIGN(actual.emplace_back(), Call(executable, inputs));
    }
    EXPECT_OK(Compare(actual, expected));
  }
}

}  // namespace
}  // namespace graft
