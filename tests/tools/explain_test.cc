// Profiles, the record of a compilation, and the page.

#include "tools/command/explain.h"

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "graft/backends/emit.h"
#include "graft/backends/profile.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/program.h"
#include "tests/support/backends.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"
#include "tools/command/profile.h"
#include "tools/explain/listing.h"

namespace graft {
namespace {

using enum ElementType;
using explain::Recording;
using explain::Survey;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A factorisation in a library, which keeps the loop on the host.
constexpr absl::string_view kLoop =
    R"(func @main(%x: f32[N, N], %t: f32[T]) -> (y) {
  %y = repeat %x {count = T} (%a: f32[N, N]) {
    %factors, %pivots = lu %a
    %next = tanh %factors
    return %next
  }
  return %y
})";

constexpr absl::string_view kRoot = R"(func @main(%x: f32[N]) -> (y) {
  %minus = negate %x
  %plus = negate %minus
  %root = sqrt %plus
  %y = add %root, %x
  return %y
})";

constexpr absl::string_view kHostileNames = R"({"graft": 1,
  "inputs": [{"name": "</script><img src=x>", "type": "f32[長さ]"}],
  "nodes": [{"name": "<!--/*data*/", "op": "sqrt", "args": ["</script><img src=x>"]},
            {"name": "שלום & \"😀\"", "op": "log", "args": ["<!--/*data*/"]}],
  "outputs": ["שלום & \"😀\""]})";

std::vector<Survey::Step> Launches(const Recording& recording) {
  std::vector<Survey::Step> steps;
  for (const Survey::Step& step : recording.survey.steps) {
    if (step.is_launch() && step.is_chosen) steps.push_back(step);
  }
  return steps;
}

class RecordingTest : public BackendTest {
 protected:
  static absl::Status Record(absl::string_view text, Recording& recording) {
    GRAFT_ASSIGN_OR_RETURN(Module module, ParseProgram(text, "f"));
    return Emit(std::move(module),
                {.target = backend(), .pipeline = RecordingPipeline(recording)})
        .status();
  }
};
GRAFT_TEST_ON_BACKENDS(RecordingTest, Backend::kCpu, Backend::kCuda);

TEST_P(RecordingTest, HasEachPassItsRulesAndTheWorkOfAKernel) {
  constexpr int kSize = 1'000'003;
  Recording recording = {.symbols = {{"N", kSize}}, .keeps_stages = true};
  ASSERT_OK(Record(kRoot, recording));
  ASSERT_EQ(recording.stages.size(), DefaultPipeline().size() + 1);
  std::vector<std::string> passes;
  for (const Recording::Stage& stage : recording.stages) {
    const auto rule = stage.rules.find("neg-neg");
    if (rule == stage.rules.end()) continue;
    passes.push_back(stage.name);
    EXPECT_THAT(rule->second.nodes, ElementsAre(2));
    EXPECT_THAT(stage.text, Not(HasSubstr("negate")));
  }
  EXPECT_THAT(passes, ElementsAre("simplify"));

  std::vector<Survey::Step> steps = Launches(recording);
  ASSERT_EQ(steps.size(), 1);
  EXPECT_THAT(steps[0].nodes, ElementsAre(3, 4));
  EXPECT_THAT(steps[0].code, HasSubstr("Sqrt("));
  EXPECT_EQ(steps[0].Bytes(), 8 * kSize);
  // The lanes past the end count too.
  EXPECT_NEAR(steps[0].operations["sqrt"], kSize, 0.005 * kSize);
}

TEST_P(RecordingTest, TellsTheCopiesOfAFunctionApart) {
  Recording recording;
  ASSERT_OK(Record(R"(
    func @wave(%v: f32[512, 512]) -> (w) {
      %w = sine %v
      return %w
    }
    func @main(%x: f32[512, 512]) -> (y) {
      %a = call %x {callee = "wave"}
      %factors, %pivots = lu %a
      %y = call %factors {callee = "wave"}
      return %y
    })",
                   recording));
  std::vector<int> sines;
  double factoring = 0;
  for (const Survey::Step& step : Launches(recording)) {
    if (step.name == "getrf") factoring = step.Operations();
    for (const int node : step.nodes) {
      if (recording.graph.nodes()[node].op == "sine") sines.push_back(node);
    }
  }
  EXPECT_THAT(sines, ElementsAre(1, 3));
  EXPECT_NEAR(factoring, 2.0 / 3 * 512 * 512 * 512, 1);
  for (const Survey::Buffer& buffer : recording.survey.buffers) {
    EXPECT_NE(buffer.reason, "");
    EXPECT_GT(buffer.bytes, 0);
  }
}

TEST_P(RecordingTest, NamesADotThatARuleMergedWithItsTranspose) {
  Recording recording;
  ASSERT_OK(Record(R"(
    func @main(%a: f32[256, 128], %b: f32[128, 512]) -> (y) {
      %c = dot_general %a, %b {lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]}
      %y = transpose %c {permutation = [1, 0]}
      return %y
    })",
                   recording));
  double products = 0;
  for (const Survey::Step& step : Launches(recording)) {
    if (absl::StrContains(recording.graph.Summarize(step.nodes),
                          "dot_general")) {
      products += step.Operations();
    }
  }
  constexpr double kExpected = 2 * 256 * 128 * 512;
  EXPECT_NEAR(products, kExpected, 0.1 * kExpected);
}

TEST_P(RecordingTest, AProfileCountsEachTripOfAHostLoop) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseProgram(kLoop, "f"));
  Recording recording;
  ASSERT_OK(command::RecordCalls(
      std::move(module),
      {RandomTensor(kF32, {200, 200}, 1), RandomTensor(kF32, {3}, 1)},
      options(),
      /*repeat=*/1, recording));
  for (const Survey::Step& step : Launches(recording)) {
    EXPECT_EQ(step.launches, step.parent < 0 ? 1 : 3) << step.name;
    if (step.name == "getrf") {
      EXPECT_GT(step.seconds, 0);
    }
  }
  EXPECT_THAT(command::FormatProfile(recording, /*json=*/true),
              HasSubstr(R"("name":"getrf","kind":"library","launches":3,)"));
  EXPECT_THAT(command::FormatProfile(recording, /*json=*/false),
              HasSubstr("f:3 (lu)"));
}

// A GPU replays repeated calls as graphs, which hold their addresses.
TEST_P(RecordingTest, ProfiledCallsMixWithOthers) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseProgram(R"(
    func @main(%x: f32[N], %z: f32[M]) -> (y, w) {
      %y = negate %x
      %w = abs %z
      return %y, %w
    })"));
  ASSERT_OK_AND_ASSIGN(const Executable program,
                       Compile(std::move(module), options()));
  std::vector<DeviceTensor> inputs;
  for (const double x : {1, 2}) {
    ASSERT_OK_AND_ASSIGN(inputs.emplace_back(),
                         program.ToDevice(MakeTensor(kF32, {1}, {x}).view()));
  }
  const Tensor y = MakeTensor(kF32, {1}, {0});
  const Tensor w = MakeTensor(kF32, {1}, {0});
  Profile profile;
  for (int call = 0; call < 8; ++call) {
    const TensorView x = inputs[call / 4].view();
    ASSERT_OK(program.Run(
        {x, x}, {y.view(), w.view()},
        {.profile = call % 2 == 0 && call > 2 ? &profile : nullptr}));
    EXPECT_EQ(y.GetReal(0), call < 4 ? -1 : -2) << call;
  }
  ASSERT_EQ(profile.entries.size(), program.kernels_launched());
  EXPECT_EQ(profile.entries.begin()->second.launches, 2);
}

class PageTest : public testing::Test {
 protected:
  absl::StatusOr<std::string> Page(absl::string_view program) {
    GRAFT_RETURN_IF_ERROR(command::Explain(
        {folder_.Write("program", program), folder_.Path("page.html")}));
    return ReadFile(folder_.Path("page.html"));
  }

  // A chain of that many ops.
  static std::string Chain(int ops) {
    std::string text = "func @main(%v0: f32[64]) -> (y) {\n";
    for (int i = 0; i < ops; ++i) {
      absl::StrAppend(&text, "%v", i + 1, i % 2 ? " = sine" : " = cosine",
                      " %v", i, "\n");
    }
    return absl::StrCat(text, "return %v", ops, "\n}");
  }

  ScratchFolder folder_;
};

TEST_F(PageTest, NamesStayTextAndNothingVaries) {
  ASSERT_OK_AND_ASSIGN(const std::string page, Page(kHostileNames));
  const std::vector<std::string> parts = absl::StrSplit(page, "</script");
  EXPECT_EQ(parts.size(), 3);
  EXPECT_THAT(page, Not(HasSubstr("<!--")));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, HasSubstr(R"("name":"\u003c!--/*data*/")"));
  EXPECT_EQ(Page(kHostileNames).value_or(""), page);
}

TEST_F(PageTest, StaysSmallAt3000Ops) {
  ASSERT_OK_AND_ASSIGN(const std::string page, Page(Chain(3000)));
  EXPECT_LT(page.size(), 2'000'000);
}

TEST_F(PageTest, LinesKeepTheirNumbersAndWholeCharacters) {
  EXPECT_EQ(explain::ClipLines("\xEF\xBB\xBFx\r\n\r\ny"), "x\n\ny\n");
  const std::string start(1999, 'a');
  EXPECT_EQ(explain::ClipLines(start + "長\nb\n"),
            start + " ... (3 more bytes)\nb\n");
}

TEST_F(PageTest, ABrowserDrawsIt) {
  if (std::system("command -v chromium >/dev/null") != 0) {
    GTEST_SKIP() << "there is no chromium";
  }
  ASSERT_OK(Page(kHostileNames));
  // It may resolve no host, and its sandbox refuses to run as root.
  const std::string browse = absl::StrCat(
      "cd '", folder_.Path(""),
      "' && chromium --headless --no-sandbox --disable-gpu "
      "--user-data-dir=user "
      "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
      "--virtual-time-budget=5000 --dump-dom \"file://$PWD/page.html#node=1\" "
      ">dom 2>/dev/null");
  ASSERT_EQ(std::system(browse.c_str()), 0);
  ASSERT_OK_AND_ASSIGN(const std::string dom, ReadFile(folder_.Path("dom")));
  EXPECT_THAT(dom, HasSubstr(R"(<g class="kernel selected")"));
  EXPECT_THAT(dom, HasSubstr(">&lt;/script&gt;&lt;img src=x&gt;</text>"));
  EXPECT_THAT(dom, HasSubstr(">שלום &amp; \"😀\"</text>"));
  EXPECT_THAT(dom, Not(HasSubstr("<img")));
}

}  // namespace
}  // namespace graft
