// Graft from many threads at once. These are the tests for ThreadSanitizer, so
// they keep out of OpenMP, whose synchronisation it can't see.

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "graft/backends/graft.h"
#include "tests/backends/run_program.h"
#include "tests/backends/scoped_variable.h"
#include "tests/support/backends.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Carried = absl::Span<const Value>;

constexpr int kThreads = 4;
constexpr int kCalls = 10;

void OnThreads(const std::function<void(int)>& body) {
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(body, i);
}

class ConcurrencyTest : public BackendTest {
 protected:
  static absl::StatusOr<Executable> CompileOf(const char* type,
                                              const ProgramBody& body) {
    return CompileProgram({type}, body, {.backend = backend(), .threads = 1});
  }
};
GRAFT_TEST_ON_ALL_BACKENDS(ConcurrencyTest);

TEST_P(ConcurrencyTest, CallsKeepTheirOwnShapesAndScratch) {
  // A loop on the host, which swaps its scratch buffers.
  const auto program = [](Builder& b, const Values& x) {
    return Repeat(b, x[0].dims()[0], x,
                  [](Carried c) { return Values{Reverse(c[0], {0}) + 1}; });
  };
  ASSERT_OK_AND_ASSIGN(const Executable f, CompileOf("i32[N]", program));
  OnThreads([&](int thread) {
    for (int call = 0; call < kCalls; ++call) {
      const Tensor x = RandomTensor(kI32, {5 * thread + call / 3}, call);
      ASSERT_OK_AND_ASSIGN(const DeviceTensor there, f.ToDevice(x.view()));
      ASSERT_OK_AND_ASSIGN(const auto y, f.Run({there.view()}));
      EXPECT_EQ(y, *RunProgram({x}, program, {Backend::kReference}));
    }
  });
}

TEST_P(ConcurrencyTest, DrawsShareOutOneStream) {
  const auto program = [](Builder& b, const Values& x) {
    return Values{b.Uniform(x[0].type(), 0, 1)};
  };
  ASSERT_OK_AND_ASSIGN(Executable draw, CompileOf("f32[N]", program));
  const Tensor x = RandomTensor(kF32, {8}, 1);
  std::vector<std::vector<double>> drawn(size_t{kThreads} * kCalls);
  OnThreads([&](int thread) {
    for (int call = 0; call < kCalls; ++call) {
      ASSERT_OK_AND_ASSIGN(const auto y, Call(draw, {x}));
      drawn[thread * kCalls + call] = ValuesOf(y[0]);
      EXPECT_EQ((*draw.rng_state() - kInitialRngState) % 8, 0);
    }
  });
  ASSERT_OK(draw.set_rng_state(kInitialRngState));
  for (size_t call = 0; call < drawn.size(); ++call) {
    ASSERT_OK_AND_ASSIGN(const auto y, Call(draw, {x}));
    EXPECT_EQ(std::count(drawn.begin(), drawn.end(), ValuesOf(y[0])), 1);
  }
}

TEST_P(ConcurrencyTest, ACancellationEndsCallsThatComeAndGo) {
  const auto count_to = [](Builder& b, const Values& x) {
    return While(
        b, {b.Constant(kF32, 0)}, [&](Carried c) { return Ne(c[0], x[0]); },
        [](Carried c) { return Values{c[0] + 1}; });
  };
  ASSERT_OK_AND_ASSIGN(const Executable f, CompileOf("f32[]", count_to));
  for (int round = 0; round < kCalls; ++round) {
    Cancellation cancellation;
    std::atomic<int> started = 0;
    OnThreads([&](int thread) {
      // Thread 1 never gets there.
      const Tensor x = MakeTensor(kF32, {}, {thread == 1 ? -1.0 : 9.0});
      const Tensor y = MakeTensor(kF32, {}, {0});
      ++started;
      if (thread == 0) {
        while (started < kThreads) std::this_thread::yield();
        return cancellation.Cancel();
      }
      absl::Status status;
      while (status.ok()) {
        status = f.Run({x.view()}, {y.view()}, {.cancellation = &cancellation});
        EXPECT_TRUE(status.ok() ? y == x : absl::IsCancelled(status)) << status;
      }
    });
  }
}

TEST_P(ConcurrencyTest, CompilationsShareAnEmptyCache) {
  const ScratchFolder folder;
  const ScopedVariable cache("GRAFT_CACHE_DIR", folder.Path("a new cache"));
  OnThreads([](int thread) {
    const int factor = 2 + thread % 2;
    ASSERT_OK_AND_ASSIGN(const Executable f,
                         CompileOf("i32[N]", [&](Builder&, const Values& x) {
                           return Values{x[0] * factor};
                         }));
    ASSERT_OK_AND_ASSIGN(const auto y, Call(f, {MakeTensor(kI32, {1}, {5})}));
    EXPECT_EQ(y[0].GetInteger(0), 5 * factor);
  });
}

}  // namespace
}  // namespace graft
