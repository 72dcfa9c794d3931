// Random programs against the interpreter: after each pass, and as compiled
// code. docs/fuzzing.md says how to run more of them.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "graft/backends/compiled_file.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable.h"
#include "graft/ir/cloner.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/npz.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/sample_tensors.h"
#include "graft/ir/tensor_ops.h"
#include "graft/ir/verifier.h"
#include "tests/backends/fuzz/random_pipeline.h"
#include "tests/backends/fuzz/random_program.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft::fuzz {
namespace {

using Runner = std::function<absl::StatusOr<Tensors>(const Tensors& inputs)>;

// The RNG's state lasts from call to call, as in an executable.
Runner Interpreter(const Module& module) {
  return [&module, globals = GlobalValues()](const Tensors& inputs) mutable {
    return Interpret(module, inputs, &globals);
  };
}

// The outputs of all the calls.
absl::StatusOr<Tensors> RunAll(const RandomProgram& program,
                               const Runner& run) {
  Tensors all;
  for (const RandomProgram::Call& call : program.calls) {
    GRAFT_ASSIGN_OR_RETURN(const Tensors outputs, run(call.inputs));
    all.insert(all.end(), outputs.begin(), outputs.end());
  }
  return all;
}

// A program, and what the interpreter makes of it as it was written.
struct Subject {
  // Aborted if the program itself is at fault.
  absl::Status Compare(const Runner& run) const {
    if (expected.empty()) {
      absl::StatusOr<Tensors> all =
          RunAll(program, Interpreter(program.module));
      if (!all.ok()) return absl::AbortedError(all.status().message());
      expected = *std::move(all);
    }
    GRAFT_ASSIGN_OR_RETURN(const Tensors actual, RunAll(program, run));
    for (size_t i = 0; i < expected.size(); ++i) {
      GRAFT_RETURN_IF_ERROR(WithContext(CompareTensors(actual[i], expected[i]),
                                        absl::StrCat("output ", i)));
    }
    return absl::OkStatus();
  }

  const RandomProgram& program;
  mutable Tensors expected = {};
};

using Check = std::function<absl::Status(const Subject&)>;

RandomProgram ShrinkFor(const Check& check, RandomProgram program) {
  return Shrink(std::move(program), [&](const RandomProgram& smaller) {
    const absl::Status status = check({smaller});
    return !status.ok() && !absl::IsAborted(status);
  });
}

absl::Status CheckEachPass(const Subject& subject, const Pipeline& pipeline,
                           const Target& target) {
  GRAFT_ASSIGN_OR_RETURN(Module module, CloneModule(subject.program.module));
  std::string text = PrintText(module);
  return RunPasses(pipeline, target, module, [&](const Pass& pass, auto&) {
    if (std::exchange(text, PrintText(module)) == text) return absl::OkStatus();
    absl::Status status = Verify(module);
    if (status.ok()) status = subject.Compare(Interpreter(module));
    return WithContext(status, absl::StrCat("after ", pass.name));
  });
}

// Several times as quick, unless it fails and must name the pass.
absl::Status CheckLastPass(const Subject& subject, const Pipeline& pipeline,
                           const Target& target) {
  GRAFT_ASSIGN_OR_RETURN(Module module, CloneModule(subject.program.module));
  if (RunPasses(pipeline, target, module).ok() &&
      subject.Compare(Interpreter(module)).ok())
    return absl::OkStatus();
  GRAFT_RETURN_IF_ERROR(CheckEachPass(subject, pipeline, target));
  return Internal("the passes failed, but not a second time");
}

// Saves the program, and the inputs of its first call, where the test runs.
std::string Save(const RandomProgram& program, const std::string& seed) {
  const std::string stem = std::filesystem::absolute("seed-" + seed);
  std::ofstream(stem + ".graft") << PrintText(program.module);
  std::vector<NamedTensor> inputs;
  for (const Value input : program.module.main().inputs())
    inputs.push_back({input.name(), program.calls[0].inputs[input.position()]});
  EXPECT_OK(WriteNpz(stem + ".npz", inputs));
  return stem + ".graft";
}

// The first `count` seeds, or GRAFT_FUZZ_SEEDS, which is "first:count".
std::vector<uint64_t> Seeds(uint64_t count) {
  uint64_t first = 0;
  if (const char* range = std::getenv("GRAFT_FUZZ_SEEDS")) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(range, ':');
    EXPECT_TRUE(absl::SimpleAtoi(parts.first, &first) &&
                absl::SimpleAtoi(parts.second, &count))
        << "GRAFT_FUZZ_SEEDS is " << range;
  }
  std::vector<uint64_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

// Checks programs in groups, and reports each failure at its smallest.
class Fuzzer {
 public:
  // A group's check is that of its first seed.
  explicit Fuzzer(std::function<Check(uint64_t seed)> check_for,
                  size_t group_size = 1)
      : check_for_(std::move(check_for)), group_size_(group_size) {}

  void Run(const std::vector<uint64_t>& seeds, int64_t max_elements) {
    constexpr int kMaxFailures = 8;
    // By their number of calls.
    std::map<size_t, Group> groups;
    for (const uint64_t seed : seeds) {
      // Small programs are cheap, and only large ones reach some schedules.
      ASSERT_OK_AND_ASSIGN(
          RandomProgram program,
          MakeRandomProgram(seed, max_elements / (seed % 7 == 0 ? 1 : 6)));
      Group& group = groups[program.calls.size()];
      group.seeds.push_back(seed);
      group.programs.push_back(std::move(program));
      if (group.seeds.size() == group_size_) Try(std::exchange(group, {}));
      ASSERT_LT(failures_, kMaxFailures);
    }
    for (auto& [calls, group] : groups) {
      if (!group.seeds.empty()) Try(std::move(group));
    }
  }

 private:
  struct Group {
    std::vector<uint64_t> seeds;
    std::vector<RandomProgram> programs;
  };

  void Try(Group group) {
    // So that a crash, or a run that is cut short, shows where it was.
    if (std::getenv("GRAFT_FUZZ_SEEDS") != nullptr)
      std::cerr << "seed " << absl::StrJoin(group.seeds, " ") << "\r";
    const Check check = check_for_(group.seeds[0]);
    std::optional<RandomProgram> joined;
    if (group.seeds.size() > 1) {
      ASSERT_OK_AND_ASSIGN(joined, Join(group.programs));
      if (check({*joined}).ok()) return;
    }
    const int earlier = failures_;
    for (size_t i = 0; i < group.seeds.size(); ++i)
      Try(check, std::move(group.programs[i]), absl::StrCat(group.seeds[i]));
    if (joined && failures_ == earlier) {
      EXPECT_FALSE(Try(check, *std::move(joined),
                       absl::StrCat(group.seeds[0], "-joined")))
          << "the group failed, but not a second time";
    }
  }

  bool Try(const Check& check, RandomProgram program, const std::string& name) {
    if (check({program}).ok()) return true;
    program = ShrinkFor(check, std::move(program));
    ADD_FAILURE() << check({program}).message() << "\n"
                  << Save(program, name) << ":\n"
                  << PrintText(program.module);
    ++failures_;
    return false;
  }

  std::function<Check(uint64_t seed)> check_for_;
  size_t group_size_;
  int failures_ = 0;
};

Target TargetFor(uint64_t seed) {
  return seed % 5 < 3 ? CpuTarget(16 << seed % 5) : CudaTarget();
}

TEST(PassesTest, EachKeepsTheResults) {
  Fuzzer([](uint64_t seed) {
    return [seed](const Subject& subject) {
      return CheckEachPass(subject, RandomPipeline(seed), TargetFor(seed));
    };
  }).Run(Seeds(60), 1500);
}

TEST(PassesTest, TogetherKeepTheResults) {
  Fuzzer([](uint64_t seed) {
    return [seed](const Subject& subject) {
      return CheckLastPass(subject, RandomPipeline(seed), TargetFor(seed));
    };
  }).Run(Seeds(250), 2400);
}

// Too large to interpret, but each must still become valid IR and source.
TEST(PassesTest, LargeProgramsBecomeSource) {
  Fuzzer([](uint64_t seed) {
    return [seed](const Subject& subject) -> absl::Status {
      GRAFT_ASSIGN_OR_RETURN(Module module,
                             CloneModule(subject.program.module));
      return Emit(std::move(module),
                  {.target = seed % 5 < 3 ? Backend::kCpu : Backend::kCuda,
                   .pipeline = RandomPipeline(seed)})
          .status();
    };
  }).Run(Seeds(150), 180000);
}

bool Mentions(const absl::Status& status, absl::string_view words) {
  return absl::StrContains(status.message(), words);
}

// Graft may refuse an index that could overflow, even if it never does, and a
// bad divisor that the interpreter does not mind or reach. The interpreter's
// own error says that nothing caught them.
bool IsCautious(const absl::Status& status) {
  return !absl::IsInternal(status) && !Mentions(status, "or divides by") &&
         (Mentions(status, " overflow") || Mentions(status, "the divisor"));
}

// One call of a wild program, before and after the passes.
absl::Status CheckWildCall(const Module& original, const Module& compiled,
                           const Module& unchecked, const Tensors& inputs) {
  const absl::StatusOr<Tensors> expected = Interpret(original, inputs);
  const absl::StatusOr<Tensors> actual = Interpret(compiled, inputs);
  if (actual.ok()) {
    for (size_t i = 0; expected.ok() && i < expected->size(); ++i)
      GRAFT_RETURN_IF_ERROR(CompareTensors((*actual)[i], (*expected)[i]));
    return absl::OkStatus();
  }
  if (expected.ok() && !IsCautious(actual.status())) return actual.status();
  // Compiled code runs on after a check has failed.
  const absl::Status status = Interpret(unchecked, inputs).status();
  return Mentions(status, "out of bounds") ? status : absl::OkStatus();
}

absl::Status CheckWild(const RandomProgram& program, uint64_t seed) {
  GRAFT_ASSIGN_OR_RETURN(Module compiled, CloneModule(program.module));
  const absl::Status status =
      RunPasses(RandomPipeline(seed), TargetFor(seed), compiled);
  if (!status.ok()) return IsCautious(status) ? absl::OkStatus() : status;
  GRAFT_ASSIGN_OR_RETURN(const Module unchecked, CloneModule(compiled));
  std::vector<Op*> checks;
  unchecked.main().body().Walk([&](Op& op) {
    if (op.Is(Opcode::kCheck)) checks.push_back(&op);
  });
  for (Op* check : checks) check->Erase();
  for (const RandomProgram::Call& call : program.calls) {
    GRAFT_RETURN_IF_ERROR(
        CheckWildCall(program.module, compiled, unchecked, call.inputs));
  }
  return absl::OkStatus();
}

TEST(PassesTest, WildLoopsStayInTheirBuffers) {
  const std::vector<uint64_t> seeds = Seeds(100);
  size_t refused = 0;
  for (const uint64_t seed : seeds) {
    absl::StatusOr<RandomProgram> program = MakeWildProgram(seed, 150);
    refused += program.ok() ? 0 : 1;
    if (!program.ok() || CheckWild(*program, seed).ok()) continue;
    const RandomProgram small =
        Shrink(*std::move(program), [&](const RandomProgram& smaller) {
          return !CheckWild(smaller, seed).ok();
        });
    ADD_FAILURE() << CheckWild(small, seed).message() << "\n"
                  << Save(small, absl::StrCat(seed)) << ":\n"
                  << PrintText(small.module);
  }
  EXPECT_LE(refused, 1 + seeds.size() / 4);
}

class CompiledCodeTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(CompiledCodeTest, Backend::kCpu, Backend::kCuda);

// One seed in five gets code for one of the CPU levels that run here.
absl::StatusOr<Executable> CompileFor(uint64_t seed, Backend backend,
                                      const Module& module) {
  const CpuLevel& level = CpuLevels()[seed / 5 % CpuLevels().size()];
  if (backend == Backend::kCpu && seed % 5 == 1 && level.runs_here) {
    GRAFT_ASSIGN_OR_RETURN(
        const std::string bytes,
        CompileToBytes(module, {.archs = {std::string(level.name)}}));
    GRAFT_ASSIGN_OR_RETURN(CompiledFile file, CompiledFile::Parse(bytes));
    return Compile(std::move(file), {.backend = backend});
  }
  GRAFT_ASSIGN_OR_RETURN(Module copy, CloneModule(module));
  return Compile(std::move(copy),
                 {.backend = backend, .pipeline = RandomPipeline(seed)});
}

TEST_P(CompiledCodeTest, MatchesTheInterpreter) {
  const auto check_for = [](uint64_t seed) {
    return [seed](const Subject& subject) -> absl::Status {
      GRAFT_ASSIGN_OR_RETURN(
          const Executable executable,
          CompileFor(seed, backend(), subject.program.module));
      return subject.Compare(
          [&](const Tensors& inputs) { return Call(executable, inputs); });
    };
  };
  Fuzzer(check_for, /*group_size=*/8)
      .Run(Seeds(backend() == Backend::kCpu ? 32 : 16), 48000);
}

// Shrunk programs that once failed, under every target and kind of pipeline.
TEST(PassesTest, PastFailuresStayMended) {
  const std::set<std::filesystem::path> files(
      std::filesystem::directory_iterator(
          SourcePath("tests/backends/fuzz/found")),
      {});
  for (const std::filesystem::path& file : files) {
    ASSERT_OK_AND_ASSIGN(const std::string text, ReadFile(file));
    RandomProgram program;
    ASSERT_OK_AND_ASSIGN(program.module, ParseText(text, file.string()));
    for (const int size : {0, 1, 19, 300}) {
      RandomProgram::Call& call = program.calls.emplace_back();
      for (const char* name : {"N1", "N2", "N3", "N4"}) call.sizes[name] = size;
      for (const Value input : program.module.main().inputs()) {
        call.inputs.push_back(
            RandomData(input, call.sizes, size + input.position()));
      }
    }
    for (const uint64_t seed : {0, 1, 2, 3, 4}) {
      const Check check = [&](const Subject& subject) {
        return CheckLastPass(subject, RandomPipeline(seed), TargetFor(seed));
      };
      EXPECT_OK(check({program})) << file << ", seed " << seed;
    }
  }
}

// ---- The tests of the fuzzer itself.

TEST(GeneratorTest, MakesEveryOpAndTypeThatAGraphHolds) {
  std::set<Opcode> ops;
  std::set<ElementType> elements;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    ASSERT_OK_AND_ASSIGN(const RandomProgram program,
                         MakeRandomProgram(seed, 100));
    program.module.main().body().Walk([&](Op& op) {
      ops.insert(op.opcode());
      for (const Value result : op.results()) elements.insert(result.element());
    });
  }
  // The passes make the rest: these, library calls and scheduled ops.
  std::vector<absl::string_view> absent;
  for (const OpInfo& op : AllOps()) {
    if (!ops.contains(op.opcode) && !op.Has(kLibraryCall | kScheduled))
      absent.push_back(op.name);
  }
  EXPECT_THAT(absent, testing::UnorderedElementsAre(
                          "check", "copy", "for", "global", "parallel", "swap",
                          "to_buffer", "to_tensor"));
  EXPECT_EQ(elements.size(), kNumElementTypes - 1) << "all but i128";
}

struct PlantedBug {
  const char* name;
  const char* before;  // The pass.
  Opcode opcode;
  void (*plant)(Op& op, Builder& b);
};

void Drop(Op& op, Value instead) {
  if (instead.type() == op.result().type())
    op.result().ReplaceAllUsesWith(instead);
}

constexpr PlantedBug kPlantedBugs[] = {
    {"MaximumLosesNan", "simplify", Opcode::kMaximum,
     [](Op& op, Builder&) {
       const Value a = op.operand(0), b = op.operand(1);
       if (IsFloat(a.element())) Drop(op, Select(Gt(a, b), a, b));
     }},
    {"NegationLosesTheSignOfZero", "simplify", Opcode::kNegate,
     [](Op& op, Builder&) { Drop(op, 0 - op.operand(0)); }},
    {"NarrowingIsDropped", "simplify", Opcode::kConvert,
     [](Op& op, Builder&) {
       if (const Op* first = op.operand(0).DefinedBy(Opcode::kConvert))
         Drop(op, first->operand(0));
     }},
    {"ConvolutionIgnoresReversal", "inline", Opcode::kConvolution,
     [](Op& op, Builder&) {
       op.SetAttribute("window_reversal",
                       std::vector<int64_t>(op.result().rank() - 2));
     }},
    {"DrawsOverlap", "lower-rng-state", Opcode::kRngGetAndUpdateState,
     [](Op& op, Builder&) {
       if (op.num_operands() == 0) op.SetAttribute("delta", int64_t{1});
     }},
    {"LastVectorIsNotMasked", "lower-loops", Opcode::kStore,
     [](Op& op, Builder&) {
       if (op.attributes().Has("lane"))
         op.SetAttribute("where", std::vector<Index>{0});
     }},
};

class PlantedBugTest : public testing::TestWithParam<PlantedBug> {};
INSTANTIATE_TEST_SUITE_P(, PlantedBugTest, testing::ValuesIn(kPlantedBugs),
                         [](const auto& info) { return info.param.name; });

TEST_P(PlantedBugTest, IsFoundNamedAndShrunk) {
  const PlantedBug& bug = GetParam();
  const auto plant = [&](Module& module, const Target&) {
    module.main().body().Walk([&](Op& op) {
      Builder b(op);
      if (op.Is(bug.opcode)) bug.plant(op, b);
    });
    return absl::OkStatus();
  };
  Pipeline pipeline = DefaultPipeline();
  ASSERT_OK(InsertBefore(pipeline, bug.before, {"planted", plant}));
  while (pipeline.back().name != "planted") pipeline.pop_back();
  const Check check = [&](const Subject& subject) {
    return CheckLastPass(subject, pipeline, CpuTarget(32));
  };
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    ASSERT_OK_AND_ASSIGN(RandomProgram program, MakeRandomProgram(seed, 100));
    if (check({program}).ok()) continue;
    program = ShrinkFor(check, std::move(program));
    EXPECT_TRUE(FailsWith(check({program}), "after planted"));
    const std::string text = PrintText(program.module);
    EXPECT_OK(ParseText(text));
    int ops = 0;
    program.module.main().body().Walk([&](Op&) { ++ops; });
    EXPECT_LE(ops, 20) << text;
    return;
  }
  FAIL() << "no program found it";
}

}  // namespace
}  // namespace graft::fuzz
