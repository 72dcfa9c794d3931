// How the CPU shares work among threads.

#include <dlfcn.h>
#include <sched.h>

#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "graft/backends/cpu/blas.h"
#include "graft/backends/cpu/threads.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

TEST(CpuThreadsTest, MoreWorkGetsMoreThreads) {
  EXPECT_EQ((Work{1000, 5000}.UsefulThreads(64)), 1);
  EXPECT_GT((Work{1000, 200'000}.UsefulThreads(64)), 1);
  EXPECT_LT((Work{1000, 200'000}.UsefulThreads(64)), 64);
  EXPECT_EQ((Work{1000, 1'000'000'000}.UsefulThreads(64)), 64);
  EXPECT_EQ((Work{3, 1'000'000'000}.UsefulThreads(64)), 3);
}

TEST(CpuThreadsTest, EachItemRunsOnceOnTheThreadsAskedFor) {
  for (const Work work : {Work{3, 100'000}, Work{1001, 100'000},
                          Work{5, 1'000'000'000}, Work{1001, 1'000'000'000}}) {
    for (const int threads : {1, 2, 3}) {
      std::mutex mutex;
      std::vector<int> runs(work.items);
      std::set<std::thread::id> used;
      RunRanges(work, threads, 3, [&](int64_t first, int64_t end) {
        const std::lock_guard lock(mutex);
        used.insert(std::this_thread::get_id());
        for (int64_t i = first; i < end; ++i) ++runs[i];
      });
      EXPECT_EQ(runs, std::vector<int>(work.items, 1));
      EXPECT_LE(used.size(), threads);
    }
  }
}

TEST(CpuThreadsTest, APipelinesTaskSeesAllThatItAwaits) {
  for (const int threads : {1, 3}) {
    std::vector<int64_t> sums(100);
    RunPipeline(std::ssize(sums), threads, 3, [&](const Task& task) {
      const int64_t i = task.number;
      if (i >= 2) task.await(i - 2);
      std::this_thread::yield();
      sums[i] += i >= 2 ? sums[i - 2] + 2 : i;
    });
    for (int64_t i = 0; i < std::ssize(sums); ++i) EXPECT_EQ(sums[i], i);
  }
}

TEST(CpuThreadsTest, OneLargeMatrixHasManyThreadsAndATinyCallWakesNone) {
  for (const int64_t n : {8, 2000}) {
    for (const Step& step : std::vector<Step>{
             FactorCall{.kind = FactorCall::kLu, .m = n, .n = n, .batch = 1},
             FactorCall{.kind = FactorCall::kUpperCholesky,
             .m = n,
             .n = n,
             .batch = 1},
             TrsmCall{.m = n, .n = 1, .batch = 1},
             TrsmCall{.m = n, .n = n, .batch = 4}}) {
      EXPECT_EQ(WorkOf(step, 8).UsefulThreads(8), n == 8 ? 1 : 8);
    }
  }
}

TEST(CpuThreadsTest, TinyLibraryCallsDoNotQueueForOpenBlas) {
  EXPECT_EQ(
      WorkOf(TrsmCall{.m = 4, .n = 1, .batch = 100'000}, 8).UsefulThreads(8),
      1);
}

TEST(CpuThreadsTest, FollowsTheAffinity) {
  if (dlsym(RTLD_DEFAULT, "kmp_get_stacksize") != nullptr)
    GTEST_SKIP() << "LLVM's OpenMP reads the affinity only once";
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(AvailableThreads(), 1);
  }).join();
}

}  // namespace
}  // namespace graft
