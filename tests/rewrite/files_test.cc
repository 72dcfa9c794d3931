// Runs the cases in files/*.graft. A case looks like this:
//
//   === its name
//   # A comment.
//   pass: inline, simplify         or one simplification, as in "rule: neg-neg"
//   tolerance: 1e-6                0 by default
//   inputs: 1 2                    all elements in [1, 2), none special
//   max_generated_solve_order: 4
//   --- before
//   IR
//   --- after
//   IR
//
// Settings above the first case hold for the whole file. In place of
// "--- after" may stand "--- unchanged", "--- error" and a part of the message,
// or "--- changed", for a result that is too long to read.
//
// With GRAFT_BLESS=1, a result that computes the same replaces the "after".

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/text.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/pass.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/target.h"
#include "tests/support/equivalence.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Lines = std::vector<std::string>;

struct Case {
  std::string name;
  int line = 0;
  Lines passes;
  std::string rule;
  Target target;
  EquivalenceOptions options;
  std::string before;
  std::string outcome;  // "after", "unchanged", "changed" or "error".
  std::string expected;
  // The lines that hold `expected`, counted from 0.
  int expected_begin = 0;
  int expected_end = 0;
};

std::string Trim(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

std::string PathOf(const std::string& stem) {
  return SourcePath(absl::StrCat("tests/rewrite/files/", stem, ".graft"));
}

Lines FileStems() {
  Lines stems;
  for (const auto& entry :
       std::filesystem::directory_iterator(SourcePath("tests/rewrite/files"))) {
    if (entry.path().extension() != ".graft") continue;
    stems.push_back(entry.path().stem());
  }
  std::sort(stems.begin(), stems.end());
  return stems;
}

Lines ReadLines(const std::string& path) {
  Lines lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

bool ReadSetting(absl::string_view line, Case& test) {
  const Lines words =
      absl::StrSplit(line, absl::ByAnyChar(":, "), absl::SkipWhitespace());
  if (words.empty() || line[0] == '#') return true;
  const std::string& key = words[0];
  if (key == "pass") {
    test.passes.assign(words.begin() + 1, words.end());
    test.rule.clear();
    return true;
  }
  if (key == "inputs" && words.size() == 3) {
    EquivalenceOptions::Range& range = test.options.inputs.emplace();
    return absl::SimpleAtod(words[1], &range.low) &&
           absl::SimpleAtod(words[2], &range.high);
  }
  if (words.size() != 2) return false;
  if (key == "rule") {
    test.rule = words[1];
    return true;
  }
  if (key == "tolerance") {
    return absl::SimpleAtod(words[1], &test.options.tolerance);
  }
  return key == "max_generated_solve_order" &&
         absl::SimpleAtoi(words[1], &test.target.max_generated_solve_order);
}

std::vector<Case> ParseCases(const Lines& lines) {
  std::vector<Case> cases;
  Case defaults;
  std::string* section = nullptr;
  int number = 0;
  for (absl::string_view line : lines) {
    ++number;
    Case& test = cases.empty() ? defaults : cases.back();
    if (absl::ConsumePrefix(&line, "=== ")) {
      cases.push_back(defaults);
      cases.back().name = Trim(line);
      cases.back().line = number;
      section = nullptr;
    } else if (line == "--- before") {
      section = &test.before;
    } else if (absl::ConsumePrefix(&line, "--- ")) {
      test.outcome = Trim(line);
      test.expected_begin = test.expected_end = number;
      section = &test.expected;
    } else if (section) {
      absl::StrAppend(section, line, "\n");
      if (section == &test.expected && !line.empty())
        test.expected_end = number;
    } else if (!ReadSetting(line, test)) {
      ADD_FAILURE() << "line " << number << ": bad setting: " << line;
    }
  }
  return cases;
}

// Adds the simplifications that fire to `fired`.
absl::StatusOr<Module> Rewrite(const Case& test, std::set<std::string>& fired) {
  GRAFT_ASSIGN_OR_RETURN(Module module, ParseText(test.before, "before"));
  RewriteOptions options;
  if (!test.rule.empty()) options = RewriteOptions::Lowering(nullptr);
  options.listener = [&](const Rule& rule, const Op&) {
    fired.insert(rule.name());
  };
  std::vector<Rule> rules;
  for (const Rule& rule : SimplificationRules()) {
    if (test.rule.empty() || rule.name() == test.rule) rules.push_back(rule);
  }
  Pipeline passes;
  for (const std::string& name :
       test.rule.empty() ? test.passes : Lines{"simplify"}) {
    GRAFT_ASSIGN_OR_RETURN(Pass pass, FindPass(name));
    passes.push_back(name == "simplify" ? RulePass(name, rules, options)
                                        : pass);
  }
  if (rules.empty() || passes.empty()) return Invalid("nothing to run");
  GRAFT_RETURN_IF_ERROR(RunPasses(passes, test.target, module));
  return module;
}

void ExpectRoundTrip(const std::string& text) {
  ASSERT_OK_AND_ASSIGN(const Module parsed, ParseText(text, "printed"));
  EXPECT_EQ(PrintText(parsed), text);
}

// Sets `blessed` instead of failing, if the result is right but new.
void RunCase(const Case& test, std::string& blessed) {
  std::set<std::string> fired;
  const absl::StatusOr<Module> after = Rewrite(test, fired);
  if (test.outcome == "error") {
    ASSERT_NE(Trim(test.expected), "");
    EXPECT_TRUE(FailsWith(after, Trim(test.expected)));
    return;
  }
  ASSERT_OK(after);
  ASSERT_OK_AND_ASSIGN(const Module before, ParseText(test.before, "before"));
  ExpectRoundTrip(PrintText(before));
  const std::string text = PrintText(*after);
  ExpectRoundTrip(text);
  ASSERT_TRUE(ComputeTheSame(before, *after, test.options)) << text;
  if (test.outcome == "unchanged") {
    EXPECT_EQ(text, PrintText(before));
  } else if (test.outcome == "changed") {
    EXPECT_NE(text, PrintText(before));
  } else if (test.outcome != "after") {
    FAIL() << "the case has no outcome";
  } else if (std::getenv("GRAFT_BLESS") == nullptr) {
    EXPECT_EQ(Trim(text), Trim(test.expected));
  } else if (Trim(text) != Trim(test.expected)) {
    blessed = Trim(text);
  }
}

class FileTest : public testing::TestWithParam<std::string> {};

TEST_P(FileTest, Cases) {
  const std::string path = PathOf(GetParam());
  Lines lines = ReadLines(path);
  std::vector<Case> cases = ParseCases(lines);
  ASSERT_FALSE(cases.empty());
  // Backwards, so that blessing a case moves none that is still to come.
  std::reverse(cases.begin(), cases.end());
  for (const Case& test : cases) {
    const testing::ScopedTrace trace(path.c_str(), test.line, test.name);
    std::string blessed;
    RunCase(test, blessed);
    if (blessed.empty()) continue;
    lines.insert(lines.erase(lines.begin() + test.expected_begin,
                             lines.begin() + test.expected_end),
                 blessed);
    std::ofstream(path) << absl::StrJoin(lines, "\n") << "\n";
  }
}

INSTANTIATE_TEST_SUITE_P(Rewrites, FileTest, testing::ValuesIn(FileStems()),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

TEST(Simplifications, EachFiresInSomeCase) {
  std::set<std::string> fired;
  for (const std::string& stem : FileStems()) {
    for (const Case& test : ParseCases(ReadLines(PathOf(stem)))) {
      Rewrite(test, fired).IgnoreError();  // FileTest reports those.
    }
  }
  for (const Rule& rule : SimplificationRules()) {
    EXPECT_TRUE(fired.contains(rule.name())) << rule.name();
  }
}

}  // namespace
}  // namespace graft
