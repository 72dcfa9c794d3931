#include "graft/rewrite/testing/file_tests.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/target.h"
#include "graft/rewrite/testing/equivalence.h"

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

// ---- Reading.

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
  if (key == "has_many_threads")
    return absl::SimpleAtob(words[1], &test.target.has_many_threads);
  return key == "max_generated_solve_order" &&
         absl::SimpleAtoi(words[1], &test.target.max_generated_solve_order);
}

absl::StatusOr<std::vector<Case>> ParseCases(const Lines& lines,
                                             const std::string& path) {
  std::vector<Case> cases;
  Case defaults;
  std::string* section = nullptr;
  int number = 0;
  for (absl::string_view line : lines) {
    if (++number == 1) absl::ConsumePrefix(&line, "\xEF\xBB\xBF");
    line = absl::StripTrailingAsciiWhitespace(line);
    Case& test = cases.empty() ? defaults : cases.back();
    if (absl::ConsumePrefix(&line, "=== ")) {
      cases.push_back(defaults);
      cases.back().name = Trim(line);
      cases.back().line = number;
      section = nullptr;
    } else if (!cases.empty() && line == "--- before") {
      section = &test.before;
    } else if (!cases.empty() && absl::ConsumePrefix(&line, "--- ")) {
      test.outcome = Trim(line);
      test.expected_begin = test.expected_end = number;
      section = &test.expected;
    } else if (section) {
      absl::StrAppend(section, line, "\n");
      if (section == &test.expected && !line.empty()) {
        test.expected_end = number;
      }
    } else if (!ReadSetting(line, test)) {
      return Location(path, number)
          .Annotate(Invalid("expected '=== NAME' or a setting, such as 'pass: "
                            "NAME' or 'tolerance: 1e-6', but found '",
                            line, "'"));
    }
  }
  if (cases.empty()) return Invalid(path, ": no case starts with '=== NAME'");
  return cases;
}

// ---- Running.

absl::Status CheckRoundTrip(const std::string& text) {
  GRAFT_ASSIGN_OR_RETURN(const Module parsed, ParseText(text, "printed"));
  if (PrintText(parsed) == text) return absl::OkStatus();
  return Internal("this text changes when it is read and printed:\n", text);
}

absl::Status CheckError(const absl::Status& status, const std::string& part) {
  if (part.empty()) return Invalid("give a part of the error's message");
  if (absl::StrContains(status.message(), part)) return absl::OkStatus();
  return Invalid("expected an error with \"", part, "\", but got ",
                 status.ok() ? "none" : status.message());
}

class Runner {
 public:
  explicit Runner(const FileTestOptions& options) : options_(options) {}

  // Returns the text that is to replace the expected one, if any.
  absl::StatusOr<std::string> Run(const Case& test) {
    const std::string expected = Trim(test.expected);
    const absl::StatusOr<Module> after = Rewrite(test);
    if (test.outcome == "error") {
      GRAFT_RETURN_IF_ERROR(CheckError(after.status(), expected));
      return "";
    }
    GRAFT_RETURN_IF_ERROR(after.status());
    GRAFT_ASSIGN_OR_RETURN(const Module before,
                           ParseText(test.before, "before"));
    const std::string old_text = PrintText(before);
    const std::string text = PrintText(*after);
    GRAFT_RETURN_IF_ERROR(CheckRoundTrip(old_text));
    GRAFT_RETURN_IF_ERROR(CheckRoundTrip(text));
    const absl::Status same = CheckEquivalence(before, *after, test.options);
    if (!same.ok()) {
      return Invalid("the result computes something else: ", same.message(),
                     "\n", text);
    }
    if (test.outcome == "unchanged") {
      if (text == old_text) return "";
      return Invalid("expected no change, but got:\n", text);
    }
    if (test.outcome == "changed") {
      if (text != old_text) return "";
      return Invalid("nothing changed");
    }
    if (test.outcome != "after") {
      return Invalid(
          "the case needs '--- after', '--- unchanged', '--- changed' or '--- "
          "error'");
    }
    if (Trim(text) == expected) return "";
    if (options_.bless) return Trim(text);
    return Invalid(
        "the result computes the same, but is not the expected text; bless it "
        "if it is right:\n",
        text);
  }

 private:
  absl::StatusOr<Module> Rewrite(const Case& test) {
    GRAFT_ASSIGN_OR_RETURN(Module module, ParseText(test.before, "before"));
    Pipeline passes;
    for (const std::string& name :
         test.rule.empty() ? test.passes : Lines{"simplify"}) {
      GRAFT_ASSIGN_OR_RETURN(passes.emplace_back(), PassNamed(name, test.rule));
    }
    if (passes.empty()) return Invalid("name a pass, with 'pass: NAME'");
    GRAFT_RETURN_IF_ERROR(RunPasses(passes, test.target, module));
    return module;
  }

  absl::StatusOr<Pass> PassNamed(const std::string& name,
                                 const std::string& only_rule) {
    if (!only_rule.empty()) return SimplifyWith(only_rule);
    std::vector<absl::string_view> names;
    for (const Pass& pass : options_.passes) {
      if (pass.name == name) return pass;
      names.emplace_back(pass.name);
    }
    absl::StatusOr<Pass> pass = FindPass(name);
    const std::string suggestion = DidYouMean(name, names);
    if (pass.ok() || suggestion.empty()) return pass;
    return Invalid("no pass '", name, "'", suggestion);
  }

  // With one of its rules, and nothing else.
  static absl::StatusOr<Pass> SimplifyWith(const std::string& only_rule) {
    std::vector<Rule> rules;
    for (const Rule& rule : SimplificationRules()) {
      if (rule.name() == only_rule) rules.push_back(rule);
    }
    if (rules.empty()) return Invalid("simplify has no rule '", only_rule, "'");
    return RulePass("simplify", std::move(rules),
                    RewriteOptions::Lowering(nullptr));
  }

  const FileTestOptions& options_;
};

}  // namespace

absl::StatusOr<FileTestReport> RunFileTests(const std::string& path,
                                            const FileTestOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const char* newline = absl::StrContains(text, "\r\n") ? "\r\n" : "\n";
  Lines lines = absl::StrSplit(text, '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  GRAFT_ASSIGN_OR_RETURN(std::vector<Case> cases, ParseCases(lines, path));
  FileTestReport report;
  Runner runner(options);
  // Backwards, so that blessing a case moves none that is still to come.
  std::reverse(cases.begin(), cases.end());
  for (const Case& test : cases) {
    const absl::StatusOr<std::string> blessed = runner.Run(test);
    if (!blessed.ok()) {
      report.failures.push_back(absl::StrCat(path, ":", test.line, ": ",
                                             test.name, ": ",
                                             blessed.status().message()));
      continue;
    }
    ++report.passed;
    if (blessed->empty()) continue;
    ++report.blessed;
    const Lines fresh = absl::StrSplit(*blessed, '\n');
    lines.insert(lines.erase(lines.begin() + test.expected_begin,
                             lines.begin() + test.expected_end),
                 fresh.begin(), fresh.end());
  }
  std::reverse(report.failures.begin(), report.failures.end());
  if (report.blessed > 0) {
    GRAFT_RETURN_IF_ERROR(WriteFile(path, absl::StrJoin(lines, newline)));
  }
  return report;
}

int FileTestMain(int argc, char** argv, std::vector<Pass> passes) {
  Lines paths(argv + std::min(argc, 1), argv + argc);
  const FileTestOptions options = {.passes = std::move(passes),
                                   .bless = std::erase(paths, "--bless") > 0};
  if (paths.empty() || paths[0].starts_with('-')) {
    absl::FPrintF(stderr, "The arguments are [--bless] FILE...\n");
    return 2;
  }
  FileTestReport total;
  for (const std::string& path : paths) {
    const FileTestReport report = [&]() -> FileTestReport {
      absl::StatusOr<FileTestReport> result = RunFileTests(path, options);
      if (result.ok()) return *std::move(result);
      return {.failures = {std::string(result.status().message())}};
    }();
    total.passed += report.passed;
    total.blessed += report.blessed;
    for (const std::string& failure : report.failures) {
      absl::PrintF("FAIL %s\n", total.failures.emplace_back(failure));
    }
  }
  absl::PrintF(
      "%d passed, %d failed%s\n", total.passed, total.failures.size(),
      options.bless ? absl::StrCat(", ", total.blessed, " blessed") : "");
  return total.failures.empty() ? 0 : 1;
}

}  // namespace graft
