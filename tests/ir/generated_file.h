// Checks a file of the source tree whose end a test generates.

#ifndef GRAFT_TESTS_IR_GENERATED_FILE_H_
#define GRAFT_TESTS_IR_GENERATED_FILE_H_

#include <cstdlib>
#include <string>

#include "graft/ir/formats/file.h"
#include "tests/support/testing.h"

namespace graft {

// `end` replaces all from the first occurrence of its own first line. With
// GRAFT_BLESS=1 in the environment, the file is rewritten instead of compared.
inline void ExpectFileToEndWith(absl::string_view name,
                                const std::string& end) {
  const std::string path = SourcePath(name);
  ASSERT_OK_AND_ASSIGN(const std::string saved, ReadFile(path));
  const size_t start = saved.find(end.substr(0, end.find('\n')));
  ASSERT_NE(start, std::string::npos);
  if (std::getenv("GRAFT_BLESS") != nullptr) {
    ASSERT_OK(WriteFile(path, saved.substr(0, start) + end));
    GTEST_SKIP() << "rewrote " << path;
  }
  EXPECT_TRUE(saved.substr(start) == end)
      << name << " is out of date; run this test with GRAFT_BLESS=1";
}

}  // namespace graft

#endif  // GRAFT_TESTS_IR_GENERATED_FILE_H_
