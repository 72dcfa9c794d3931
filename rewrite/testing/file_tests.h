// Runs files of rewrite tests, each case of which gives the IR before and after
// some passes. docs/writing-rewrites.md describes the format.

#ifndef GRAFT_REWRITE_TESTING_FILE_TESTS_H_
#define GRAFT_REWRITE_TESTING_FILE_TESTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/rewrite/pass.h"

namespace graft {

// How to run a file.
struct FileTestOptions {
  // What a case may name besides the default passes.
  std::vector<Pass> passes = {};
  // Writes a result that is new, but computes the same, into the file.
  bool bless = false;
};

// What came of one file's cases.
struct FileTestReport {
  int passed = 0;
  // Of those that passed.
  int blessed = 0;
  // Each starts with the file, the line and the case's name.
  std::vector<std::string> failures;
};

// An error means that the file can't be read or written, or is malformed.
absl::StatusOr<FileTestReport> RunFileTests(const std::string& path,
                                            const FileTestOptions& options);

// The whole of a test program, whose arguments are `[--bless] FILE...`.
int FileTestMain(int argc, char** argv, std::vector<Pass> passes);

}  // namespace graft

#endif  // GRAFT_REWRITE_TESTING_FILE_TESTS_H_
