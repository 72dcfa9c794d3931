// Compiled files, and the cache of whole plans that shares their encoding.

#include "graft/backends/compiled_file.h"

#include <cstdlib>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/digest.h"
#include "graft/backends/kernel_cache.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "tests/backends/scoped_variable.h"
#include "tests/support/backends.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

// It has symbols, a default, a requirement, a large constant and state.
constexpr absl::string_view kProgram = R"(
func @main(%x: f32[N, 300], %scale: f32[] = 2.0) -> (y, state) {
  require 1 <= N "no rows"
  %table = constant {value = f32[300] TABLE}
  %rows = broadcast_in_dim %table {broadcast_dimensions = [1]} : f32[N, 300]
  %sum = add %x, %rows
  %y = multiply %sum, %scale
  %state = rng_get_and_update_state {delta = 5} : u64[2]
  return %y, %state
})";

Module Program(absl::string_view from = "", absl::string_view to = "") {
  std::string table = "[0";
  for (int i = 1; i < 300; ++i) absl::StrAppend(&table, ", ", i);
  std::string text = absl::StrReplaceAll(kProgram, {{"TABLE", table + "]"}});
  if (!from.empty()) text = absl::StrReplaceAll(text, {{from, to}});
  return ParseProgram(text, "program.graft").value();
}

void ExpectToBeTheProgram(const Executable& executable) {
  const Executable reference =
      Compile(Program(), {.backend = Backend::kReference}).value();
  const Tensor scale = executable.signature().inputs[1].default_value.value();
  EXPECT_EQ(ValuesOf(scale), std::vector<double>{2});
  for (const int rows : {1, 7}) {
    const Tensor x = RandomTensor(kF32, {rows, 300}, rows);
    ASSERT_OK_AND_ASSIGN(const auto actual,
                         executable.Run({x.view(), scale.view()}));
    EXPECT_TRUE(actual == reference.Run({x.view(), scale.view()}).value());
  }
  EXPECT_TRUE(FailsWith(
      executable.Run({MakeTensor(kF32, {0, 300}, {}).view(), scale.view()}),
      "no rows"));
}

// Whatever is compiled meanwhile leaves an entry in a fresh cache.
class CompileWatch {
 public:
  static int64_t Entries() { return MeasureKernelCache()->entries; }

 private:
  ScratchFolder folder_;
  ScopedVariable cache_ = {"GRAFT_CACHE_DIR", folder_.Path("")};
};

absl::StatusOr<Executable> Load(absl::string_view bytes,
                                const CompileOptions& options = {}) {
  GRAFT_ASSIGN_OR_RETURN(CompiledFile file, CompiledFile::Parse(bytes, "f"));
  return Compile(std::move(file), options);
}

// The file's digest is made to fit.
std::string Edited(std::string bytes, absl::string_view from,
                   absl::string_view to) {
  bytes.resize(bytes.size() - kDigestLength);
  bytes.replace(bytes.find(std::string(from)), from.size(), std::string(to));
  return bytes + Digest({bytes});
}

TEST(CompiledFileTest, RunsAtEachCpuLevelWithNoCompiler) {
  const ScratchFolder folder;
  for (const CpuLevel& level : CpuLevels()) {
    if (!level.runs_here) continue;
    ASSERT_OK(SaveCompiled(Program(), folder.Path("p.graft"),
                           {.archs = {std::string(level.name)}}));
    const ScopedVariable path("PATH", "");
    const ScopedVariable compiler("GRAFT_CXX", "");
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         LoadCompiled(folder.Path("p.graft")));
    EXPECT_EQ(executable.backend(), Backend::kCpu);
    ExpectToBeTheProgram(executable);
  }
}

TEST(CompiledFileTest, AnotherGraftCompilesTheGraphAgain) {
  const std::string bytes =
      Edited(*CompileToBytes(Program(), {.target = Backend::kCpu}),
             SourceDigest(), std::string(SourceDigest().size(), '0'));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       Load(bytes, {.backend = Backend::kCpu}));
  ExpectToBeTheProgram(executable);
  const ScopedVariable compiler("GRAFT_CXX", "/no/compiler");
  EXPECT_TRUE(FailsWith(Load(bytes, {.backend = Backend::kCpu}),
                        "another version of Graft, so its graph must be"));
}

// Never make this file again: it stands for those that users hold.
TEST(CompiledFileTest, OpensAFileOfFormatOne) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       LoadCompiled(SourcePath("tests/exports/format1.graft"),
                                    {.backend = Backend::kCpu}));
  ExpectToBeTheProgram(executable);
}

TEST(CompiledFileTest, RefusesWhatIsDamaged) {
  const std::string bytes =
      *ReadFile(SourcePath("tests/exports/format1.graft"));
  for (size_t at = 6; at < bytes.size(); at += at < 64 ? 1 : 97) {
    std::string changed = bytes;
    changed[at] ^= 1;
    EXPECT_TRUE(FailsWith(Load(changed), "f: the compiled file is damaged"));
    EXPECT_TRUE(FailsWith(Load(bytes.substr(0, at)), "cut short"));
  }
  EXPECT_TRUE(FailsWith(Load(Edited(bytes, "\n\1", "\n\2")), "a later Graft"));
  EXPECT_TRUE(FailsWith(Load(kProgram), "not a compiled file"));
  EXPECT_TRUE(FailsWith(ParseProgram(bytes), "LoadCompiled"));
  EXPECT_TRUE(FailsWith(LoadCompiled("/dev/zero"), "not a compiled file"));
}

TEST(PlanCodecTest, RefusesAnUnknownTypeAndEndlessNesting) {
  for (const int element : {kNumElementTypes - 1, kNumElementTypes}) {
    const Plan plan = {
        .buffers = {{.type = Type::Scalar(static_cast<ElementType>(element))}}};
    EXPECT_EQ(DecodePlan(EncodePlan(plan, {}), {}).ok(),
              element < kNumElementTypes);
  }
  // A requirement on mod(mod(mod(...
  std::string bytes = {0, 0, 1, 0};
  for (int i = 0; i < 200'000; ++i) bytes += {0, 1, 1, 1, 0, Atom::kMod, 0};
  EXPECT_FALSE(DecodePlan(bytes, {}).ok());
}

TEST(CompiledFileTest, RefusesAWrongArchitecture) {
  EXPECT_TRUE(
      FailsWith(CompileToBytes(Program(), {.archs = {"avx2"}}), "x86-64-v3"));
  EXPECT_TRUE(FailsWith(CompileToBytes(Program(), {Backend::kCpu, {"sm_90"}}),
                        "the target is cpu"));
}

TEST_F(EmulatorTest, TakesTheCodeThatRunsOnThisGpuOrCompilesAgain) {
  const struct {
    std::vector<std::string> archs;
    bool compiles;
  } cases[] = {{{"sm_80", "sm_90", "native"}, false},
               {{"compute_100", "compute_80"}, false},
               {{"sm_80", "compute_100"}, true}};
  for (const auto& [archs, compiles] : cases) {
    ASSERT_OK_AND_ASSIGN(const std::string bytes,
                         CompileToBytes(Program(), {.archs = archs}));
    const CompileWatch watch;
    ASSERT_OK_AND_ASSIGN(const Executable executable, Load(bytes));
    EXPECT_EQ(executable.backend(), Backend::kCuda);
    ExpectToBeTheProgram(executable);
    // The emulator's driver leaves one entry itself.
    EXPECT_EQ(CompileWatch::Entries() > 1, compiles) << archs[0];
  }
}

TEST_F(CudaTest, AGpuThatNvrtcDoesNotKnowGetsPtx) {
  EXPECT_EQ(NearestCudaArch("sm_90").value(), "sm_90");
  EXPECT_EQ(NearestCudaArch("sm_91").value(), "compute_90");
  const CudaArch latest = CudaArch::Parse(NearestCudaArch("sm_990").value());
  EXPECT_TRUE(latest.is_virtual && latest.capability >= 120);
  EXPECT_TRUE(CudaArch::Parse("sm_80").RunsOn({86}));
  EXPECT_FALSE(CudaArch::Parse("sm_86").RunsOn({80}));
}

TEST(PlanCacheTest, EachPartOfAProgramIsInItsFingerprint) {
  std::set<std::string> digests = {Fingerprint::Of(Program()).digest};
  EXPECT_TRUE(digests.contains(Fingerprint::Of(Program()).digest));
  for (const auto& [from, to] :
       std::vector<std::pair<const char*, const char*>>{
           {"= 2.0", "= 3.0"},
           {"1 <= N", "2 <= N"},
           {"no rows", "empty"},
           {", 299]", ", 298]"},
           {"add", "subtract"},
           {"%x, %rows", "%rows, %x"},
           {"delta = 5", "delta = 6"},
           {"(y, ", "(z, "},
           {"%x", "%w"},
           {"N", "M"},
           {"f32", "f64"},
           {"  %y =", "\n  %y ="},
           {"func", "global @g = i32[] 1\nfunc"}}) {
    EXPECT_TRUE(
        digests.insert(Fingerprint::Of(Program(from, to)).digest).second)
        << from;
  }
}

TEST(PlanCacheTest, AHitRunsNoPassAndNoCompiler) {
  const CompileWatch watch;
  int calls = 0;
  Toolchain toolchain = *Toolchain::For(kThisCpu);
  toolchain.compile = [&](const std::string&) { return absl::StrCat(++calls); };
  const Fingerprint fingerprint = Fingerprint::Of(Program());
  const std::string plan =
      *BuildEncodedPlan(Program(), fingerprint, toolchain, 1);
  // Passes would fail on a module with nothing in it.
  EXPECT_EQ(*BuildEncodedPlan(Module(), fingerprint, toolchain, 1), plan);
  EXPECT_EQ(calls, 1);
  toolchain.identity += "a later compiler";
  EXPECT_NE(*BuildEncodedPlan(Program(), fingerprint, toolchain, 1), plan);

  EXPECT_LT(plan.size(), 300 * sizeof(float)) << "it holds the constant";
  EXPECT_EQ(EncodePlan(*DecodePlan(plan, fingerprint), fingerprint), plan);
  EXPECT_FALSE(DecodePlan(plan, {}).ok());
  for (size_t size = 0; size < plan.size(); ++size) {
    EXPECT_FALSE(DecodePlan(plan.substr(0, size), fingerprint).ok());
  }
}

TEST(PlanCacheTest, AUsersPassesRunEveryTime) {
  int runs = 0;
  Pipeline pipeline = DefaultPipeline();
  pipeline.push_back({"count", [&](Module&, const Target&) {
                        ++runs;
                        return absl::OkStatus();
                      }});
  const CompileOptions options = {.backend = Backend::kCpu,
                                  .pipeline = pipeline};
  ASSERT_OK(Compile(Program(), options));
  ASSERT_OK(Compile(Program(), options));
  ASSERT_OK(Load(*CompileToBytes(Program(), {Backend::kCpu}), options));
  EXPECT_EQ(runs, 3);
}

TEST(CompileKernelsTest, CompilersShareOnlyWhatIsWorthIt) {
  const struct {
    std::vector<size_t> kilobytes;
    int threads;
    std::vector<int> binaries;
  } cases[] = {{{1, 1}, 8, {0, 0}},
               {{50, 1}, 8, {0, 0}},
               {{10, 20, 10}, 1, {0, 0, 0}},
               {{10, 20, 10}, 8, {1, 0, 1}},
               {{10, 10, 10}, 8, {0, 1, 2}}};
  const Toolchain echo = {.dialect = DialectOf(Backend::kCpu),
                          .compile = [](const std::string& s) { return s; }};
  for (const auto& [kilobytes, threads, binaries] : cases) {
    Plan plan;
    for (const size_t size : kilobytes) {
      const std::string name = absl::StrCat("kernel", plan.kernels.size());
      plan.kernels.push_back(
          {name, 1, name + std::string(1000 * size - 7, ' ')});
    }
    ASSERT_OK(CompileKernels(plan, echo, threads));
    for (size_t i = 0; i < binaries.size(); ++i) {
      ASSERT_EQ(plan.kernels[i].binary, binaries[i]);
      EXPECT_NE(plan.binaries[binaries[i]].find(plan.kernels[i].name),
                std::string::npos);
    }
  }
}

}  // namespace
}  // namespace graft
