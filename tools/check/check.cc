// Finds the files, shares them among threads, and reports.

#include "tools/check/check.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/backends/cpu/threads.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/status.h"
#include "tools/check/verdict.h"
#include "tools/command/io.h"
#include "tools/command/printable.h"
#include "tools/command/progress.h"

namespace graft::command {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<std::string>> FilesAt(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    if (entry->path().extension() == ".mlir") files.push_back(entry->path());
  }
  if (error) return Invalid(path, ": ", error.message());
  if (files.empty()) return Invalid(path, ": the folder has no .mlir file");
  std::sort(files.begin(), files.end());
  return files;
}

absl::StatusOr<Module> GraphOf(absl::string_view bytes,
                               const std::string& file) {
  GRAFT_ASSIGN_OR_RETURN(CompiledFile program, ParseWithCode(bytes, file));
  return std::move(program.graph);
}

std::vector<TestProgram> ReadTests(const std::string& file) {
  const absl::StatusOr<std::string> text = ReadWhole(file);
  std::vector<TestProgram> tests;
  if (text.ok() && IsStableHlo(*text)) tests = ParseTestPrograms(*text, file);
  if (tests.empty()) {
    tests.push_back({"", text.ok() ? GraphOf(*text, file) : text.status()});
  }
  return tests;
}

struct Report {
  std::map<Verdict::Kind, int> counts;
  std::string text;
};

Report CheckFile(const std::string& file, const CheckArguments& arguments) {
  Report report;
  std::vector<TestProgram> tests = ReadTests(file);
  for (TestProgram& test : tests) {
    const std::string name =
        tests.size() > 1 && !test.name.empty() ? " @" + test.name : "";
    const Verdict verdict = Judge(std::move(test), arguments);
    ++report.counts[verdict.kind];
    if (verdict.kind == Verdict::kPassed) continue;
    absl::StrAppend(
        &report.text, verdict.kind == Verdict::kSkipped ? "SKIP " : "FAIL ",
        Printable(file + name), "\n  ",
        PrintableMessage(absl::StrReplaceAll(verdict.reason, {{"\n", "\n  "}})),
        "\n");
  }
  return report;
}

}  // namespace

absl::StatusOr<bool> CheckFiles(const CheckArguments& arguments) {
  std::vector<std::packaged_task<Report()>> tasks;
  std::vector<std::future<Report>> reports;
  for (const std::string& path : arguments.paths) {
    GRAFT_ASSIGN_OR_RETURN(const auto files, FilesAt(path));
    for (const std::string& file : files) {
      tasks.emplace_back([&, file] { return CheckFile(file, arguments); });
      reports.push_back(tasks.back().get_future());
    }
  }
  std::atomic<size_t> next = 0;
  const size_t threads =
      arguments.threads > 0 ? arguments.threads : AvailableThreads();
  std::vector<std::jthread> workers;
  while (workers.size() < std::min(threads, tasks.size())) {
    workers.emplace_back([&](const std::stop_token& stop) {
      for (size_t i = next++; i < tasks.size() && !stop.stop_requested();
           i = next++) {
        tasks[i]();
      }
    });
  }

  std::map<Verdict::Kind, int> counts;
  Progress progress("checking");
  for (size_t i = 0; i < reports.size(); ++i) {
    progress.set_activity(
        absl::StrCat("checking file ", i + 1, " of ", reports.size()));
    const Report report = reports[i].get();
    for (const auto& [kind, count] : report.counts) counts[kind] += count;
    GRAFT_RETURN_IF_ERROR(progress.Print(report.text));
  }
  const int in_rounding = counts[Verdict::kFailedInRounding];
  const int failed = counts[Verdict::kFailed] + in_rounding;
  if (arguments.explain_rounding) {
    GRAFT_RETURN_IF_ERROR(progress.Print(absl::StrCat(
        in_rounding, " of ", failed, " failures are only rounding\n")));
  }
  GRAFT_RETURN_IF_ERROR(progress.Print(
      absl::StrCat(counts[Verdict::kPassed], " passed, ", failed, " failed, ",
                   counts[Verdict::kSkipped], " skipped\n")));
  return failed == 0;
}

}  // namespace graft::command
