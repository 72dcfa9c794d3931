// Calls that would not end, or would not fit, and what the process does next.

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "absl/strings/match.h"
#include "graft/backends/graft.h"
#include "graft/backends/kernel_cache.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Carried = absl::Span<const Value>;

// Each of these ends at once if x[0] is all zeros, and never if it is all ones.

Value AllOf(Value x, Opcode combiner) {
  return ReduceWith(combiner, Flatten(x), {0});
}

Values UntilZero(Builder& b, const Values& x) {
  return While(
      b, x, [](Carried c) { return Gt(AllOf(c[0], Opcode::kMaximum), 0); },
      [](Carried c) { return Values{Sqrt(c[0])}; });
}

// A `while` for each row, as vmap writes it.
Values EachRowUntilZero(Builder& b, const Values& x) {
  const auto goes_on = [](Value rows) { return Gt(Sum(rows, {1}), 0); };
  return While(
      b, x, [&](Carried c) { return AllOf(goes_on(c[0]), Opcode::kOr); },
      [&](Carried c) {
        const Value own = Reshape(goes_on(c[0]), {c[0].dims()[0], 1});
        return Values{Select(own, Sqrt(c[0]), c[0])};
      });
}

Values CountedForAges(Builder& b, const Values& x) {
  return If(
      b, Gt(AllOf(x[0], Opcode::kMaximum), 0),
      [&] {
        return Repeat(b, int64_t{1} << 45, x, [](Carried c) {
          return Values{c[0] * AllOf(c[0], Opcode::kMaximum)};
        });
      },
      [&] { return x; });
}

struct Endless {
  const char* type;
  std::vector<int64_t> dims;
  ProgramBody body;
  // How a kernel polls on CUDA, or null if the host runs the loop.
  const char* poll;
};

std::vector<Endless> EndlessLoops() {
  return {{"f32[N]", {5}, UntilZero, nullptr},
          {"f32[N]", {5}, CountedForAges, nullptr},
          {"f32[2]", {2}, UntilZero, "Stops<1, 1,"},
          {"f32[2]", {2}, CountedForAges, "Stops<1, 1,"},
          {"f32[N, 2]", {3, 2}, EachRowUntilZero, "Stops<1, 256,"},
          {"f32[1, 100]", {1, 100}, EachRowUntilZero, "Stops<64, 64,"}};
}

Tensor Filled(const std::vector<int64_t>& dims, double value) {
  const int64_t count =
      std::accumulate(dims.begin(), dims.end(), 1L, std::multiplies());
  return MakeTensor(kF32, dims, std::vector<double>(count, value));
}

class LimitsTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(LimitsTest);

TEST_P(LimitsTest, AnEndlessLoopIsCancelledAndTheNextCallWorks) {
  for (const Endless& loop : EndlessLoops()) {
    SCOPED_TRACE(loop.type);
    ASSERT_OK_AND_ASSIGN(const Executable f,
                         CompileProgram({loop.type}, loop.body, options()));
    const Tensor ones = Filled(loop.dims, 1);
    const Tensor y = Filled(loop.dims, 7);
    Cancellation cancellation;
    const auto call = [&] {
      EXPECT_EQ(
          f.Run({ones.view()}, {y.view()}, {.cancellation = &cancellation})
              .code(),
          absl::StatusCode::kCancelled);
    };
    std::thread first(call);
    std::thread second(call);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    cancellation.Cancel();
    first.join();
    second.join();
    call();

    const Tensor zeros = Filled(loop.dims, 0);
    Cancellation unused;
    EXPECT_OK(f.Run({zeros.view()}, {y.view()}, {.cancellation = &unused}));
    EXPECT_TRUE(TensorsMatch(y, zeros));
  }
}

TEST_P(LimitsTest, ACancellationDoesNotCutALaterLoopShort) {
  ASSERT_OK_AND_ASSIGN(const Executable count,
                       CompileProgram(
                           {"f32[]"},
                           [](Builder& b, const Values& x) {
                             return While(
                                 b, {b.Constant(kF32, 0)},
                                 [&](Carried c) { return Ne(c[0], x[0]); },
                                 [](Carried c) { return Values{c[0] + 1}; });
                           },
                           options()));
  static Cancellation* cancellation = nullptr;
  Cancellation own;
  cancellation = &own;
  const auto old = std::signal(SIGALRM, [](int) { cancellation->Cancel(); });
  ualarm(30'000, 0);
  const Tensor y = Filled({}, 0);
  EXPECT_TRUE(FailsWith(
      count.Run({Filled({}, -1).view()}, {y.view()}, {.cancellation = &own}),
      "the call was cancelled"));
  std::signal(SIGALRM, old);
  // Enough trips for a GPU to look at the flag.
  const double trips = backend() == Backend::kReference ? 10 : 300'000;
  EXPECT_OK(count.Run({Filled({}, trips).view()}, {y.view()}));
  EXPECT_EQ(y.GetReal(0), trips);
}

// Four groups of eight threads share a warp, and only two of them loop.
TEST_F(CudaTest, AGroupLeavesItsLoopTogether) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[4]) -> (y) {
      %in = to_buffer %x
      %out = alloc {uninitialized = true} : buffer<f32[4]>
      kernel {groups = 4, group_size = 8} () {
        parallel {variables = [g in 0..4], tags = [group]} () {
          %first = load %in {at = [g]}
          %last = while %first (%v: f32[]) {
            %zero = constant {value = 0} : f32[]
            %goes_on = compare %v, %zero {comparison_direction = GT}
            return %goes_on
          } (%v: f32[]) {
            %next = sqrt %v
            return %next
          }
          store %last, %out {at = [g]}
          return
        }
        return
      }
      %y = to_tensor %out
      return %y
    })"));
  ASSERT_OK_AND_ASSIGN(const Executable f,
                       Compile(std::move(module), {.backend = Backend::kCuda,
                                                   .pipeline = Pipeline()}));
  Cancellation cancellation;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    cancellation.Cancel();
  });
  EXPECT_TRUE(
      FailsWith(f.Run({MakeTensor(kF32, {4}, {0, 1, 0, 1}).view()},
                      {Filled({4}, 0).view()}, {.cancellation = &cancellation}),
                "cancelled"));
}

TEST(PollingTest, OnlyLoopsThatMayBeEndlessPoll) {
  const auto source = [](const char* type, const ProgramBody& body) {
    return Emit(*BuildProgram({type}, body), {.target = Backend::kCuda})
        .value();
  };
  for (const Endless& loop : EndlessLoops()) {
    const std::string text = source(loop.type, loop.body);
    EXPECT_EQ(absl::StrContains(text, loop.poll ? loop.poll : "Stops"),
              loop.poll != nullptr)
        << loop.type;
  }
  const ProgramBody bounded = [](Builder& b, const Values& x) {
    return Repeat(b, 100, {Sum(x[0], {0})},
                  [](Carried c) { return Values{Sqrt(c[0])}; });
  };
  EXPECT_FALSE(absl::StrContains(source("f32[N]", bounded), "Stops"));
}

TEST_P(LimitsTest, CallsThatDoubleAreRefused) {
  std::string text =
      "func @f0(%x: f32[]) -> (y) {\n%y = negate %x\nreturn %y\n}";
  for (int i = 1; i <= 40; ++i) {
    absl::StrAppend(&text, "\nfunc @", i < 40 ? absl::StrCat("f", i) : "main",
                    "(%x: f32[]) -> (y) {\n%t = call %x {callee = f", i - 1,
                    "}\n%y = call %t {callee = f", i - 1, "}\nreturn %y\n}");
  }
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(text));
  EXPECT_TRUE(FailsWith(Compile(std::move(module), options()),
                        "larger than 5000000 ops"));
}

// Lowers one of the process's limits for a while.
class Ceiling {
 public:
  Ceiling(int resource, rlim_t most) : resource_(resource) {
    getrlimit(resource, &old_);
    const rlimit lower = {most, old_.rlim_max};
    EXPECT_EQ(setrlimit(resource, &lower), 0);
  }
  Ceiling(const Ceiling&) = delete;
  Ceiling& operator=(const Ceiling&) = delete;
  ~Ceiling() { setrlimit(resource_, &old_); }

 private:
  int resource_;
  rlimit old_ = {};
};

Ceiling SpareAddresses(rlim_t bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return {RLIMIT_AS, pages * getpagesize() + bytes};
}

#ifdef __SANITIZE_ADDRESS__
constexpr bool kSurvivesExhaustion = false;
#else
constexpr bool kSurvivesExhaustion = true;
#endif

TEST_P(LimitsTest, ExhaustedMemoryFailsOnlyItsOwnCall) {
  if (!kSurvivesExhaustion) GTEST_SKIP() << "the sanitiser would abort";
  ASSERT_OK_AND_ASSIGN(const Executable f,
                       CompileProgram(
                           {"u8[N, 0]"},
                           [](Builder& b, const Values& x) {
                             const Value all = b.Iota(
                                 Type::Ranked(kF32, {x[0].dims()[0]}), 0);
                             return Values{Sum(Cumsum(all), {0})};
                           },
                           options()));
  const auto call = [&](int64_t n) {
    return Call(f, {MakeTensor(kU8, {n, 0}, {})});
  };
  {
    const Ceiling ceiling = SpareAddresses(1 << 30);
    EXPECT_EQ(call(int64_t{1} << 38).status().code(),
              absl::StatusCode::kResourceExhausted);
    EXPECT_TRUE(FailsWith(call(int64_t{1} << 45), "over the limit of 64 TiB"));
  }
  ASSERT_OK_AND_ASSIGN(const auto y, call(4));
  EXPECT_EQ(y[0].GetReal(0), 10);
}

TEST(FileLimitsTest, AHugeProgramIsRefusedUnread) {
  if (!kSurvivesExhaustion) GTEST_SKIP() << "the sanitiser would abort";
  const ScratchFolder folder;
  const std::string path = folder.Write("huge.json", "{");
  std::string list = "[";
  while (list.size() < 16 << 20) list += "0,0,0,0,0,0,0,0,";
  const Ceiling ceiling = SpareAddresses(32 << 20);
  std::filesystem::resize_file(path, int64_t{17} << 30);
  EXPECT_TRUE(FailsWith(ReadProgram(path), "over the limit of 16 GiB"));
  std::filesystem::resize_file(path, int64_t{5} << 30);
  EXPECT_TRUE(FailsWith(ReadProgram(path), "huge.json: out of memory"));
  EXPECT_TRUE(FailsWith(ParseProgram(list, "list"), "list: out of memory"));
}

TEST(FileLimitsTest, AFullDiskLosesOnlyTheCachingAndTheNewOutput) {
  const ScratchFolder folder;
  const std::string path = folder.Write("y.npy", "old");
  const std::string binary(5000, 'b');
  int compilations = 0;
  const auto old = std::signal(SIGXFSZ, SIG_IGN);
  absl::Status written;
  std::vector<std::string> results;
  {
    // Writes past it fail part of the way through, as on a full disk.
    const Ceiling ceiling(RLIMIT_FSIZE, 1000);
    written = WriteNpy(path, Filled({5000}, 1));
    for (int i = 0; i < 2; ++i) {
      results.push_back(CachedCompile({path}, [&] {
                          ++compilations;
                          return binary;
                        }).value_or(""));
    }
  }
  std::signal(SIGXFSZ, old);
  EXPECT_TRUE(FailsWith(written, "y.npy: cannot write"));
  EXPECT_EQ(std::filesystem::file_size(path), 3);
  EXPECT_EQ(results, std::vector(2, binary));
  EXPECT_EQ(compilations, 2);
}

void OnStackOf(size_t bytes, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, bytes), 0);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread = {};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(StackTest, AKernelThatDoesNotFitIsRefused) {
  ASSERT_OK_AND_ASSIGN(
      const Executable f,
      CompileProgram({"f64[16, 56, 56]"},
                     [](Builder&, const Values& x) {
                       return Values{Cholesky(x[0], /*lower=*/true)};
                     },
                     {.backend = Backend::kCpu, .threads = 1}));
  const Tensor x = RandomTensor(kF64, {16, 56, 56}, 1);
  OnStackOf(48 << 10, [&] {
    EXPECT_TRUE(FailsWith(Call(f, {x}), "a thread with a larger stack"));
  });
  OnStackOf(1 << 20, [&] { EXPECT_OK(Call(f, {x})); });
}

}  // namespace
}  // namespace graft
