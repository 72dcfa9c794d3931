// The kernel cache, and the CPU's compiler call on top of it.

#include "graft/backends/kernel_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <list>

#include "graft/backends/cpu/compiler.h"
#include "tests/backends/scoped_variable.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

class KernelCacheTest : public testing::Test {
 protected:
  void SetUp() override { SetVariable("GRAFT_CACHE_DIR", root_); }

  void TearDown() override {
    while (!variables_.empty()) variables_.pop_back();
  }

  void SetVariable(const char* name, const std::string& value) {
    variables_.emplace_back(name, value);
  }

  // What the cache holds for the key, if anything, and otherwise `fresh`.
  static std::string Get(absl::Span<const absl::string_view> key,
                         const std::string& fresh) {
    return CachedCompile(key, [&] { return fresh; }).value_or("an error");
  }

  fs::path folder() const { return root_ / "kernels"; }
  fs::path FirstEntry() const { return *fs::directory_iterator(folder()); }

  // Makes a shell script the C++ compiler.
  void UseScript(absl::string_view commands) {
    const fs::path path = root_ / "my c++";
    std::ofstream(path) << "#!/bin/sh\n" << commands << "\n";
    fs::permissions(path, fs::perms::owner_all);
    SetVariable("GRAFT_CXX", path);
  }

  const ScratchFolder scratch_;
  const fs::path root_ = scratch_.Path("");
  std::list<ScopedVariable> variables_;
};

TEST_F(KernelCacheTest, EveryPartOfTheKeyCounts) {
  const std::string binary("one\0two", 7);
  EXPECT_EQ(Get({"ab", "c"}, binary), binary);
  EXPECT_EQ(Get({"ab", "d"}, "second"), "second");
  EXPECT_EQ(Get({"a", "bc"}, "third"), "third");
  EXPECT_EQ(Get({"ab", "c", ""}, "fourth"), "fourth");
  EXPECT_EQ(Get({"ab", "c"}, "unused"), binary);
}

TEST_F(KernelCacheTest, KeepsNoFailure) {
  EXPECT_TRUE(FailsWith(
      CachedCompile({"key"}, [] { return Invalid("broken"); }), "broken"));
  EXPECT_EQ(Get({"key"}, "mended"), "mended");
}

TEST_F(KernelCacheTest, RebuildsADamagedEntry) {
  Get({"key"}, "the first binary");
  for (const int size : {0, 10, 35, 1000}) {
    fs::resize_file(FirstEntry(), size);
    const std::string binary = absl::StrCat("binary ", size);
    EXPECT_EQ(Get({"key"}, binary), binary);
    EXPECT_EQ(Get({"key"}, "unused"), binary);
  }
}

TEST_F(KernelCacheTest, RebuildsAnEntryThatBelongsToAnotherKey) {
  Get({"first"}, "one");
  const fs::path first = FirstEntry();
  fs::rename(first, root_ / "aside");
  Get({"second"}, "two");
  fs::rename(FirstEntry(), first);
  EXPECT_EQ(Get({"first"}, "rebuilt"), "rebuilt");
}

TEST_F(KernelCacheTest, LoadsNothingThatOthersCanWrite) {
  Get({"key"}, "cached");
  EXPECT_EQ(fs::status(folder()).permissions(), fs::perms::owner_all);
  for (const fs::perms open :
       {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(folder(), fs::perms::owner_all | open);
    EXPECT_EQ(Get({"key"}, "fresh"), "fresh");
  }
  fs::permissions(folder(), fs::perms::owner_all);
  EXPECT_EQ(Get({"key"}, "fresh"), "cached");
  fs::permissions(FirstEntry(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(Get({"key"}, "fresh"), "fresh");
}

TEST_F(KernelCacheTest, LoadsNothingFromAnotherUsersFolder) {
  Get({"key"}, "cached");
  if (chown(folder().c_str(), geteuid() + 1, getegid()) != 0) {
    GTEST_SKIP() << "only root can give a folder away";
  }
  EXPECT_EQ(Get({"key"}, "fresh"), "fresh");
}

TEST_F(KernelCacheTest, AReadOnlyFolderStillServesItsEntries) {
  // Root can write to any folder.
  constexpr uid_t kNobody = 65534;
  const uid_t user = geteuid();
  if (user == 0 && (chown(root_.c_str(), kNobody, getegid()) != 0 ||
                    seteuid(kNobody) != 0)) {
    GTEST_SKIP() << "this process can't stop being root";
  }
  Get({"old"}, "cached");
  fs::permissions(folder(), fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_EQ(Get({"old"}, "fresh"), "cached");
  EXPECT_EQ(Get({"new"}, "first"), "first");
  EXPECT_EQ(Get({"new"}, "second"), "second");
  fs::permissions(folder(), fs::perms::owner_all);
  EXPECT_EQ(seteuid(user), 0);
}

TEST_F(KernelCacheTest, AFolderThatCannotBeMadeOnlyLosesTheCaching) {
  std::ofstream(root_ / "file") << "not a folder";
  SetVariable("GRAFT_CACHE_DIR", root_ / "file" / "cache");
  EXPECT_EQ(Get({"key"}, "first"), "first");
  EXPECT_EQ(Get({"key"}, "second"), "second");
}

TEST_F(KernelCacheTest, FallsBackOnTheXdgFolders) {
  SetVariable("GRAFT_CACHE_DIR", "");
  SetVariable("HOME", root_);
  SetVariable("XDG_CACHE_HOME", root_ / "xdg");
  Get({"key"}, "binary");
  EXPECT_FALSE(fs::is_empty(root_ / "xdg/graft/kernels"));
  SetVariable("XDG_CACHE_HOME", "");
  Get({"key"}, "binary");
  EXPECT_FALSE(fs::is_empty(root_ / ".cache/graft/kernels"));
}

TEST_F(KernelCacheTest, DropsItsOwnOldEntriesWhenFull) {
  Get({"old"}, "old");
  const fs::path old = FirstEntry();
  const fs::path foreign =
      folder() / (old.filename().string()[0] + std::string(".txt"));
  std::ofstream(foreign) << "not an entry";
  for (const fs::path& path : {old, foreign}) {
    fs::resize_file(path,
                    kMaxKernelCacheBytes);  // Sparse, so it takes no room.
    fs::last_write_time(path,
                        fs::last_write_time(path) - std::chrono::hours(1));
  }
  for (int i = 0; i < 200; ++i) Get({absl::StrCat(i)}, "new");
  EXPECT_FALSE(fs::exists(old));
  EXPECT_TRUE(fs::exists(foreign));
  for (int i = 0; i < 200; ++i) EXPECT_EQ(Get({absl::StrCat(i)}, ""), "new");
}

TEST_F(KernelCacheTest, MeasuresAndClearsOnlyItsOwnEntries) {
  Get({"small"}, "binary");
  Get({"too large"}, std::string(kMaxKernelCacheBytes / 16, 'x'));
  std::ofstream(folder() / "notes.txt") << "not an entry";
  EXPECT_EQ(MeasureKernelCache()->entries, 1);
  EXPECT_EQ(MeasureKernelCache()->bytes, 32 + 6);
  ASSERT_OK(ClearKernelCache());
  EXPECT_EQ(Get({"small"}, "fresh"), "fresh");
  EXPECT_TRUE(fs::exists(folder() / "notes.txt"));
  fs::permissions(folder(), fs::perms::all);
  EXPECT_TRUE(FailsWith(ClearKernelCache(), "no one else can write"));
}

TEST_F(KernelCacheTest, RacingProcessesSeeWholeEntriesWhileOneClears) {
  const auto race = [](bool clears) {
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      const std::string binary(100'000, letter);
      if (Get({binary.substr(0, 1)}, binary) != binary) return false;
      if (clears && !ClearKernelCache().ok()) return false;
    }
    return true;
  };
  std::vector<pid_t> children;
  for (const bool clears : {true, false, false, false}) {
    children.push_back(fork());
    if (children.back() == 0) _exit(race(clears) ? 0 : 1);
  }
  for (const pid_t child : children) {
    int outcome = -1;
    EXPECT_EQ(waitpid(child, &outcome, 0), child);
    EXPECT_EQ(outcome, 0);
  }
  EXPECT_TRUE(race(false));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder()), {}), 26);
}

using CpuCompilerTest = KernelCacheTest;

absl::StatusOr<SharedLibrary> CompileReturning(int number) {
  return CompileForCpu(
      absl::StrCat("extern \"C\" int number() { return ", number, "; }"));
}

TEST_F(CpuCompilerTest, LibrariesThatAreOpenTogetherStayApart) {
  std::vector<SharedLibrary> libraries;
  for (const int expected : {1, 2, 1}) {
    ASSERT_OK_AND_ASSIGN(SharedLibrary library, CompileReturning(expected));
    int (*number)() = nullptr;
    ASSERT_OK(library.Find("number", number));
    EXPECT_EQ(number(), expected);
    EXPECT_TRUE(FailsWith(library.Find("absent", number), "absent"));
    libraries.push_back(std::move(library));
  }
}

TEST_F(CpuCompilerTest, AHitStartsNoCompilerButANewCompilerIsAMiss) {
  const std::string log_and_compile = "echo >> \"$0.log\"; exec c++ \"$@\"";
  UseScript(log_and_compile);
  ASSERT_OK(CompileReturning(1));
  ASSERT_OK(CompileReturning(1));
  EXPECT_EQ(fs::file_size(root_ / "my c++.log"), 1);
  UseScript("# A later version.\n" + log_and_compile);
  ASSERT_OK(CompileReturning(1));
  EXPECT_EQ(fs::file_size(root_ / "my c++.log"), 2);
}

TEST_F(CpuCompilerTest, LeavesNothingInATemporaryFolderWithSpaces) {
  const fs::path temporary = root_ / "my temporary files";
  fs::create_directory(temporary);
  SetVariable("TMPDIR", temporary);
  EXPECT_OK(CompileReturning(1));
  EXPECT_TRUE(FailsWith(CompileForCpu("nonsense"), "nonsense"));
  EXPECT_TRUE(fs::is_empty(temporary));
}

TEST_F(CpuCompilerTest, AMissingCompilerIsExplained) {
  SetVariable("GRAFT_CXX", "");
  SetVariable("PATH", root_);
  EXPECT_TRUE(FailsWith(CompileReturning(1), "install g++"));
  SetVariable("GRAFT_CXX", root_ / "absent");
  EXPECT_TRUE(FailsWith(CompileReturning(1), "--backend reference"));
}

TEST_F(CpuCompilerTest, AFailingCompilerIsQuoted) {
  UseScript("echo out of ideas >&2; exit 3");
  EXPECT_TRUE(FailsWith(CompileReturning(1), "exit status 3\n  out of ideas"));
  UseScript("exit 0");
  EXPECT_TRUE(FailsWith(CompileReturning(1), "wrote no output"));
}

}  // namespace
}  // namespace graft
