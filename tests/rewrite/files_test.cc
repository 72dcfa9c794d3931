// Runs the cases in files/*.graft, whose format docs/writing-rewrites.md
// describes, and tests the runner. GRAFT_BLESS=1 blesses them.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/text.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/engine/rule_observer.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/target.h"
#include "graft/rewrite/testing/equivalence.h"
#include "graft/rewrite/testing/file_tests.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> FileStems() {
  std::vector<std::string> stems;
  for (const auto& entry :
       std::filesystem::directory_iterator(SourcePath("tests/rewrite/files"))) {
    if (entry.path().extension() != ".graft") continue;
    stems.push_back(entry.path().stem());
  }
  std::sort(stems.begin(), stems.end());
  return stems;
}

// The names of the rules that the files' passes had, and of those that fired.
std::set<std::string> offered_rules;
std::set<std::string> fired_rules;

RuleObserver ObserveRules() {
  return RuleObserver(
      [](absl::string_view rule, const Op&) { fired_rules.emplace(rule); },
      [](absl::string_view rule) { offered_rules.emplace(rule); });
}

// Each file runs once, whichever tests ask for it.
const absl::StatusOr<FileTestReport>& ReportOf(const std::string& stem) {
  static std::map<std::string, absl::StatusOr<FileTestReport>> reports;
  const auto [entry, is_new] = reports.try_emplace(stem);
  if (is_new) {
    const RuleObserver observer = ObserveRules();
    entry->second = RunFileTests(
        SourcePath(absl::StrCat("tests/rewrite/files/", stem, ".graft")),
        {.bless = std::getenv("GRAFT_BLESS") != nullptr});
  }
  return entry->second;
}

class FileTest : public testing::TestWithParam<std::string> {};

TEST_P(FileTest, Cases) {
  ASSERT_OK_AND_ASSIGN(const FileTestReport report, ReportOf(GetParam()));
  for (const std::string& failure : report.failures) ADD_FAILURE() << failure;
}

INSTANTIATE_TEST_SUITE_P(Rewrites, FileTest, testing::ValuesIn(FileStems()),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

TEST(Rules, EachFiresInSomeCase) {
  for (const std::string& stem : FileStems()) ASSERT_OK(ReportOf(stem));
  // So that a pass with no file has its rules counted too.
  ASSERT_OK_AND_ASSIGN(Module module,
                       ParseText("func @main(%x: f32[]) -> (y) { return %x }"));
  const RuleObserver observer = ObserveRules();
  Pipeline passes = DefaultPipeline();
  std::erase_if(passes, [](const Pass& p) { return p.name == "schedule"; });
  ASSERT_OK(RunPasses(passes, {}, module));
  EXPECT_GT(offered_rules.size(), SimplificationRules().size());
  for (const std::string& rule : offered_rules)
    EXPECT_TRUE(fired_rules.contains(rule)) << rule;
}

TEST(CheckEquivalenceTest, AScalarInputTakesEachExtreme) {
  const auto parse = [](absl::string_view body) {
    return ParseText(absl::StrCat("func @main(%x: f32[]) -> (y) {\n", body,
                                  "\nreturn %y\n}"));
  };
  ASSERT_OK_AND_ASSIGN(const Module never,
                       parse("%y = constant {value = bool[] false}"));
  for (const char* extreme : {"nan", "inf", "-inf", "0.0", "-0.0"}) {
    ASSERT_OK_AND_ASSIGN(
        const Module at_extreme,
        parse(absl::StrCat("%c = constant {value = f32[] ", extreme,
                           "}\n%y = compare %x, %c {comparison_direction = "
                           "EQ, compare_type = TOTALORDER}")));
    EXPECT_TRUE(FailsWith(CheckEquivalence(never, at_extreme, {.trials = 1}),
                          "output 0"))
        << extreme;
  }
}

class RunnerTest : public testing::Test {
 protected:
  static std::string Case(absl::string_view pass, absl::string_view op,
                          absl::string_view outcome) {
    return absl::StrCat("=== a case\npass: ", pass,
                        "\n--- before\nfunc @main(%x: f32[N]) -> (y) {\n"
                        "  %y = ",
                        op, "\n  return %y\n}\n--- ", outcome, "\n");
  }

  absl::StatusOr<FileTestReport> Run(absl::string_view text, bool bless) {
    const Pattern x = Pattern::Any("x");
    return RunFileTests(
        folder_.Write("f", text),
        {.passes = {RulePass("right", {Rule("square", x * x, Square(x))}),
                    RulePass("wrong", {Rule("abs", Abs(x), x)})},
         .bless = bless});
  }

  std::string Text() const { return ReadFile(folder_.Path("f")).value_or(""); }

  ScratchFolder folder_;
};

TEST_F(RunnerTest, SaysWhyACaseFails) {
  const char* square = "multiply %x, %x";
  const std::pair<std::string, const char*> cases[] = {
      {Case("right", square, "after"), "f:1: a case: the result computes the"},
      {Case("right", square, "unchanged"), "expected no change"},
      {Case("right", square, "error\nno good"), "but got none"},
      {Case("right", square, "afterwards"), "the case needs '--- after'"},
      {Case("right", "abs %x", "changed"), "nothing changed"},
      {Case("right", "abs %z", "changed"), "before:2"},
      {Case("rihgt", square, "changed"), "did you mean 'right'"},
      {Case("wrong", "abs %x", "changed"), "computes something else"},
  };
  for (const auto& [text, message] : cases) {
    ASSERT_OK_AND_ASSIGN(const FileTestReport report, Run(text, false));
    EXPECT_THAT(report.failures, ElementsAre(HasSubstr(message)));
  }
  EXPECT_TRUE(FailsWith(Run("\npasses: right\n", false), "f:2: expected"));
  EXPECT_TRUE(FailsWith(Run("", false), "no case"));
}

TEST_F(RunnerTest, BlessesOnlyWhatComputesTheSameAndKeepsLineEnds) {
  const auto crlf = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  const std::string right = Case("right", "multiply %x, %x", "after");
  const std::string wrong = Case("wrong", "abs %x", "after");
  ASSERT_OK_AND_ASSIGN(FileTestReport report, Run(crlf(right + wrong), true));
  EXPECT_EQ(report.blessed, 1);
  EXPECT_EQ(Text(), crlf(right +
                         "func @main(%x: f32[N]) -> (y) {\n"
                         "  %y = square %x : f32[N]\n  return %y\n}\n" +
                         wrong));
  ASSERT_OK_AND_ASSIGN(report, Run(Text(), false));
  EXPECT_EQ(report.passed, 1);
  EXPECT_EQ(report.failures.size(), 1);
}

}  // namespace
}  // namespace graft
