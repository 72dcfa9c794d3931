// Calls of an Executable: shapes, memory, errors, state and threads.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <set>
#include <thread>
#include <utility>

#include "graft/backends/cancellation.h"
#include "graft/backends/cpu/device.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable_impl.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/formats/text.h"
#include "tests/backends/scheduled_text.h"
#include "tests/support/backends.h"

namespace {
thread_local int allocations = 0;
// See FailsAllocation.
thread_local int until_failure = 0;
thread_local size_t least_counted_bytes = 0;
}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  if (until_failure > 0 && bytes >= least_counted_bytes && --until_failure == 0)
    throw std::bad_alloc();
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
// A sanitiser's own would not call the one above.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace graft {
namespace {

constexpr ElementType kF32 = ElementType::kF32;
constexpr ElementType kI32 = ElementType::kI32;

// y = reverse(x + offsets) if N is even, through scratch, and otherwise x.
constexpr absl::string_view kTwoVariants = R"(
func @main(%x: f32[*s]) -> (y) {
  %table = constant {value = [10, 20]} : f32[2]
  %offsets = to_buffer %table
  %given = to_buffer %x
  %in = view %given : buffer<f32[s]>
  %scratch = alloc {uninitialized = true} : buffer<f32[s]>
  %out = alloc {uninitialized = true} : buffer<f32[s]>
  when {where = [-mod(s, 2)]} () {
    kernel {work = 100*s} () {
      parallel {variables = [i in 0..s], tags = [block]} () {
        %v = load %in {at = [i]}
        %offset = load %offsets {at = [mod(i, 2)]}
        %sum = add %v, %offset
        store %sum, %scratch {at = [i]}
        return
      }
      return
    }
    kernel {work = 100*s} () {
      parallel {variables = [i in 0..s], tags = [block]} () {
        %v = load %scratch {at = [s - 1 - i]}
        store %v, %out {at = [i]}
        return
      }
      return
    }
    return
  } () {
    kernel () {
      for {variables = [i in 0..s]} () {
        %v = load %in {at = [i]}
        store %v, %out {at = [i]}
        return
      }
      return
    }
    return
  }
  %shaped = view %out : buffer<f32[*s]>
  %y = to_tensor %shaped
  return %y
})";

// y[i] = x[positions[i]].
constexpr absl::string_view kCheckedGather = R"(
func @main(%x: f32[N], %positions: i32[M]) -> (y) {
  %in = to_buffer %x
  %at = to_buffer %positions
  %out = alloc {uninitialized = true} : buffer<f32[M]>
  kernel {work = 100000*M} () {
    parallel {variables = [i in 0..M], tags = [block]} () {
      %position = load %at {at = [i]}
      bind_index %position {variable = p}
      check {that = [p], message = "too low"}
      check {lane = l in 0..2, that = [N - p - l], message = "too high"}
      %v = load %in {at = [p], where = [p, N - 1 - p]}
      store %v, %out {at = [i]}
      return
    }
    return
  }
  %y = to_tensor %out
  return %y
})";

// Returns the counter's low word plus the seed, then adds 1 to the counter.
constexpr absl::string_view kCounter = R"(
global @rng_state = i128[] 7
global @rng_seed = u64[] 0
func @main() -> (y) {
  %read = global {name = rng_state}
  %written = global {name = rng_state}
  %seed = global {name = rng_seed}
  %out = alloc {uninitialized = true} : buffer<u64[]>
  kernel () {
    %old = load %read
    %one = constant {value = 1} : i128[]
    %next = add %old, %one
    store %next, %written
    %low = convert %old : u64[]
    %key = load %seed
    %sum = add %low, %key
    store %sum, %out
    return
  }
  %y = to_tensor %out
  return %y
})";

template <typename Body>
void OnFourThreads(const Body& body) {
  std::vector<std::thread> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::thread(body, i);
  for (std::thread& thread : threads) thread.join();
}

// Runs `work`, and fails its nth allocation of at least that size. False if
// there were fewer.
template <typename Work>
bool FailsAllocation(int n, size_t least_bytes, const Work& work) {
  until_failure = n;
  least_counted_bytes = least_bytes;
  work();
  return std::exchange(until_failure, 0) == 0;
}

class CompiledCallTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(CompiledCallTest, Backend::kCpu, Backend::kCuda);
class CallTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(CallTest);

TEST_P(CompiledCallTest, FollowsTheShapesFromCallToCall) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kTwoVariants, options()));
  const std::pair<std::vector<int64_t>, int> calls[] = {
      {{}, 1},     {{2, 3}, 2}, {{3, 2}, 2}, {{3, 0}, 0},
      {{3001}, 1}, {{3000}, 2}, {{2}, 2}};
  for (const auto& [dims, launches] : calls) {
    ExpectAsInterpreted(executable, kTwoVariants,
                        {RandomTensor(kF32, dims, 1)});
    EXPECT_EQ(executable.kernels_launched(), launches);
  }
}

TEST(ExecutorTest, ARepeatedCallAllocatesNothingEvenIfItsDataMoves) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kTwoVariants));
  const Tensor a = MakeTensor(kF32, {2}, {1, 2});
  const Tensor b = MakeTensor(kF32, {2}, {0, 0});
  ASSERT_OK(executable.Run({a.view()}, {b.view()}));
  const int before = allocations;
  absl::Status status = executable.Run({a.view()}, {b.view()});
  status.Update(executable.Run({b.view()}, {a.view()}));
  EXPECT_EQ(allocations, before);
  EXPECT_OK(status);
  EXPECT_EQ(ValuesOf(a), (std::vector<double>{31, 32}));
}

TEST(ExecutorTest, ARepeatedCallOfALoopAllocatesNothing) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[N], %index: i32[]) -> (y) {
      %y = repeat %x {count = 9} (%v: f32[N]) {
        %w = case %index () {
          %sum = add %v, %x
          return %sum
        } () {
          return %v
        }
        return %w
      }
      return %y
    })"));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       Compile(std::move(module), {Backend::kCpu}));
  const Tensor a = MakeTensor(kF32, {2}, {1, 2});
  const Tensor b = MakeTensor(kF32, {2}, {0, 0});
  const Tensor index = MakeTensor(kI32, {}, {0});
  ASSERT_OK(executable.Run({a.view(), index.view()}, {b.view()}));
  const int before = allocations;
  absl::Status status = executable.Run({a.view(), index.view()}, {b.view()});
  status.Update(executable.Run({b.view(), index.view()}, {a.view()}));
  EXPECT_EQ(allocations, before);
  EXPECT_OK(status);
  EXPECT_EQ(ValuesOf(a), (std::vector<double>{100, 200}));
}

TEST(ExecutorTest, ARepeatedCancellableCallAllocatesNothing) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[N], %first: f32[]) -> (y) {
      %y = repeat %first {count = N} (%v: f32[]) {
        %sum = add %v, %first
        return %sum
      }
      return %y
    })"));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       Compile(std::move(module), {Backend::kCpu}));
  const Tensor x = MakeTensor(kF32, {2}, {0, 0});
  const Tensor first = MakeTensor(kF32, {}, {5});
  const Tensor y = MakeTensor(kF32, {}, {0});
  Cancellation cancellation;
  ASSERT_OK(executable.Run({x.view(), first.view()}, {y.view()}));
  const int before = allocations;
  const absl::Status status = executable.Run(
      {x.view(), first.view()}, {y.view()}, {.cancellation = &cancellation});
  EXPECT_EQ(allocations, before);
  EXPECT_OK(status);
  EXPECT_EQ(y.GetReal(0), 15);
}

// Each call has new shapes, at the addresses of the call before it.
TEST(ExecutorTest, AnyAllocationOfACallMayFail) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[N]) -> (y, state) {
      %y = negate %x
      %state = rng_get_and_update_state {delta = 1} : u64[2]
      return %y, %state
    })"));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       Compile(std::move(module), {Backend::kCpu}));
  const Tensor x = MakeTensor(kF32, {2}, {1, 2});
  const Tensor y = MakeTensor(kF32, {2}, {0, 0});
  const Tensor state = MakeTensor(ElementType::kU64, {2}, {0, 0});
  const auto call = [&](int64_t n) {
    return executable.Run({{kF32, {&n, 1}, x.data()}},
                          {{kF32, {&n, 1}, y.data()}, state.view()});
  };
  absl::Status status;
  int n = 1;
  for (;; ++n) {
    ASSERT_OK(call(2));
    if (!FailsAllocation(n, 0, [&] { status = call(1); })) break;
    ASSERT_TRUE(FailsWith(status, "running: out of memory"));
    std::memset(y.data(), 0, y.bytes());
    ASSERT_OK(call(1));
    ASSERT_EQ(ValuesOf(y), (std::vector<double>{-1, 0}));
  }
  EXPECT_GT(n, 1);
}

// The large ones are the copies of a long name. Some small ones are Abseil's
// hash tables, which don't survive a failure.
TEST_P(CallTest, ALargeAllocationOfACompilationMayFail) {
  constexpr size_t kLarge = 1 << 20;
  const auto sweep = [&](const auto& compile) {
    for (int n = 1;; ++n) {
      ASSERT_OK_AND_ASSIGN(
          Module module,
          ParseText(absl::StrCat("func @main(%x: f32[N]) -> (",
                                 std::string(kLarge, 'y'),
                                 ") {\n%y = negate %x\nreturn %y\n}")));
      absl::Status status;
      if (!FailsAllocation(n, kLarge, [&] {
            status = compile(std::move(module)).status();
          })) {
        EXPECT_OK(status);
        EXPECT_GT(n, 1);
        return;
      }
      EXPECT_TRUE(FailsWith(status, "compiling: out of memory"));
    }
  };
  sweep([](Module module) { return Compile(std::move(module), options()); });
  if (backend() == Backend::kReference) return;
  sweep([](Module module) { return Emit(std::move(module), {backend()}); });
}

// All of the process's programs share the table that holds these.
TEST(ExecutorTest, AnyAllocationOfAnIndexMayFail) {
  const Index n = Index::Symbol("N");
  int failures = 0;
  while (FailsAllocation(failures + 1, 0, [&] {
    try {
      FloorDiv(n, 12345);
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  })) {
  }
  EXPECT_GT(failures, 0);
}

TEST_P(CompiledCallTest, AFailedCheckFailsOnlyItsOwnCall) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kCheckedGather, options()));
  const Tensor x = MakeTensor(kF32, {3}, {7, 8, 9});
  auto gather = [&](const std::vector<double>& positions) {
    return executable.Run({x.view(), MakeTensor(kI32, {2}, positions).view()});
  };
  EXPECT_TRUE(FailsWith(gather({0, 3}), "test.ir:11: too high"));
  EXPECT_TRUE(FailsWith(gather({2e9, -2e9}), "test.ir:10: too low"));
  ASSERT_OK_AND_ASSIGN(const auto outputs, gather({2, 0}));
  EXPECT_EQ(ValuesOf(outputs[0]), (std::vector<double>{9, 7}));
}

TEST(ExecutorTest, RefusesAnImpossibleNumberOfThreads) {
  for (const int threads : {-1, kMaxCpuThreads + 1}) {
    EXPECT_TRUE(FailsWith(CompileScheduled(kCounter, {.threads = threads}),
                          "number of threads"));
  }
}

TEST_P(CallTest, RefusesBadViewsAndThenWorksAgain) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kCheckedGather, options()));
  EXPECT_EQ(executable.backend(), backend());
  const Tensor memory = MakeTensor(kF32, {6}, {5, 6, 0, 0, 1, 1});
  const int64_t two[] = {2};
  const int64_t four[] = {4};
  std::byte* const data = memory.data();
  const TensorView x = {kF32, four, data};
  const TensorView zeros = {kI32, two, data + 8};  // Inputs may overlap.
  const TensorView y = {kF32, two, data + 16};
  const std::pair<TensorView, const char*> outputs[] = {
      {{kI32, two, y.data}, "output 'y': it is f32[2] for these inputs"},
      {{kF32, four, y.data}, "but its view is f32[4]"},
      {{kF32, two, nullptr}, "output 'y': its data pointer is null"},
      {{kF32, two, data + 17}, "not aligned to 4 bytes"},
      {{kF32, two, data + 12}, "output 'y' overlaps input 'x'"}};
  for (const auto& [output, error] : outputs) {
    ASSERT_OK(executable.Run({x, zeros}, {y}));
    EXPECT_TRUE(FailsWith(executable.Run({x, zeros}, {output}), error));
    EXPECT_TRUE(FailsWith(executable.Run({x, zeros}, {output}), error));
  }
  ASSERT_OK(executable.Run({x, zeros}, {y}));
  if (backend() != Backend::kCuda) {
    const TensorView on_device = {kF32, two, y.data, MemoryKind::kDevice};
    EXPECT_TRUE(
        FailsWith(executable.Run({x, zeros}, {on_device}), "device memory"));
  }
  EXPECT_TRUE(FailsWith(executable.Run({x}, {zeros, y}), "takes 2 inputs"));
  EXPECT_TRUE(FailsWith(executable.Run({x, zeros}, {}), "views for 0"));
  EXPECT_TRUE(FailsWith(executable.Run({x, x}, {y}), "input 'positions'"));
  EXPECT_EQ(ValuesOf(memory), (std::vector<double>{5, 6, 0, 0, 5, 5}));
}

TEST_P(CallTest, TheRngStateLastsAndCanBeSet) {
  ASSERT_OK_AND_ASSIGN(
      Executable executable,
      CompileScheduled(kCounter, {.backend = backend(), .seed = 100}));
  for (const int expected : {107, 108}) {
    ASSERT_OK_AND_ASSIGN(const auto outputs, executable.Run({}));
    EXPECT_EQ(outputs[0].GetInteger(0), expected);
  }
  ASSERT_OK(executable.set_rng_state(absl::MakeUint128(~1ULL, ~0ULL)));
  ASSERT_OK(executable.Run({}));
  EXPECT_EQ(executable.rng_state().value_or(0), absl::MakeUint128(~0ULL, 0));
}

TEST_P(CallTest, AProgramThatDrawsNothingHasAnRngStateToo) {
  ASSERT_OK_AND_ASSIGN(Executable executable,
                       CompileScheduled(kTwoVariants, options()));
  EXPECT_EQ(executable.rng_state().value_or(0), kInitialRngState);
  ASSERT_OK(executable.set_rng_state(5));
  ASSERT_OK(executable.Run({RandomTensor(kF32, {2}, 1).view()}));
  EXPECT_EQ(executable.rng_state().value_or(0), 5);
}

TEST_P(CallTest, CallsThatWriteAGlobalTakeTurns) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kCounter, options()));
  std::vector<absl::int128> drawn(1000);
  OnFourThreads([&](int thread) {
    for (int call = 0; call < 250; ++call) {
      ASSERT_OK_AND_ASSIGN(const auto outputs, executable.Run({}));
      drawn[250 * thread + call] = outputs[0].GetInteger(0);
    }
  });
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), drawn.size());
}

TEST_P(CallTest, CopiesToAndFromItsOwnMemory) {
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(kCounter, options()));
  for (const int64_t n : {0, 5}) {
    const Tensor x = RandomTensor(kI32, {n, 2}, 1);
    ASSERT_OK_AND_ASSIGN(const DeviceTensor there,
                         executable.ToDevice(x.view()));
    ASSERT_OK_AND_ASSIGN(const Tensor back, executable.ToHost(there.view()));
    EXPECT_TRUE(TensorsMatch(back, x));
  }
  EXPECT_TRUE(FailsWith(executable.ToDevice({kF32, {}, nullptr}), "null"));
  EXPECT_TRUE(FailsWith(executable.Allocate(kF32, {-1}), "negative"));
}

// The CPU, posing as a device with memory of its own. It notes what its queue
// is asked to do.
class LoggingDevice : public Device {
 public:
  explicit LoggingDevice(std::string& log) : log_(log) {}

  MemoryKind memory() const override { return MemoryKind::kDevice; }
  int alignment() const override { return 16; }
  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) override {
    return cpu_->Allocate(bytes);
  }
  std::string arch() const override { return cpu_->arch(); }
  absl::Status Load(absl::Span<const std::string> binaries,
                    absl::Span<const KernelInfo> kernels) override {
    return cpu_->Load(binaries, kernels);
  }
  absl::StatusOr<std::unique_ptr<Queue>> NewQueue() override {
    return std::make_unique<LoggingQueue>(log_, *cpu_->NewQueue());
  }

 private:
  class LoggingQueue : public Queue {
   public:
    LoggingQueue(std::string& log, std::unique_ptr<Queue> cpu)
        : log_(log), cpu_(std::move(cpu)) {}

    absl::Status Begin(const RunOptions&) override { return Note("begin"); }
    absl::Status Detach() override { return Note(" detach"); }
    absl::Status Wait() override { return Note(" wait"); }
    absl::Status Copy(void* to, MemoryKind to_memory, const void* from,
                      MemoryKind from_memory, int64_t bytes) override {
      std::memcpy(to, from, bytes);
      if (to_memory == from_memory) return Note(" move");
      return Note(to_memory == MemoryKind::kDevice ? " upload" : " download");
    }
    absl::Status Run(absl::Span<const Step> steps, bool unchanged) override {
      GRAFT_RETURN_IF_ERROR(cpu_->Run(steps, unchanged));
      return Note(unchanged ? " replay" : " run");
    }

   private:
    absl::Status Note(const char* request) {
      log_ += request;
      return absl::OkStatus();
    }

    std::string& log_;
    std::unique_ptr<Queue> cpu_;
  };

  std::string& log_;
  std::unique_ptr<Device> cpu_ = OpenCpuDevice(1);
};

TEST(ExecutorTest, StagesOnlyWhatKernelsCannotReach) {
  std::string log;
  ASSERT_OK_AND_ASSIGN(const Module module, ParseText(kTwoVariants));
  ASSERT_OK_AND_ASSIGN(Plan plan, MakePlan(module, DialectOf(Backend::kCpu)));
  ASSERT_OK(CompileKernels(plan, *Toolchain::For(kThisCpu), 1));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       MakeExecutor(std::move(plan), {}, Backend::kCuda,
                                    std::make_unique<LoggingDevice>(log)));
  ASSERT_OK(executable.Run({RandomTensor(kF32, {1000}, 1).view()}));
  const Tensor x = MakeTensor(kF32, {3}, {1, 1, 1});
  const Tensor y = MakeTensor(kF32, {2}, {0, 0});
  constexpr MemoryKind kHost = MemoryKind::kHost;
  constexpr MemoryKind kDevice = MemoryKind::kDevice;
  const RunOptions on_stream = {.stream = &log};
  const struct {
    MemoryKind input;
    int offset;
    MemoryKind output;
    RunOptions options;
    const char* requests;
  } calls[] = {
      {kHost, 0, kHost, {}, "begin upload run download wait"},
      {kHost, 0, kHost, on_stream, "begin upload replay download wait"},
      {kDevice, 0, kHost, on_stream, "begin run download wait"},
      {kDevice, 0, kDevice, {}, "begin run wait"},
      {kDevice, 0, kDevice, on_stream, "begin replay detach"},
      {kDevice, 4, kDevice, on_stream, "begin move run detach"},
  };
  for (const auto& call : calls) {
    log.clear();
    std::memset(y.data(), 0, y.bytes());
    ASSERT_OK(executable.Run(
        {{kF32, y.dims(), x.data() + call.offset, call.input}},
        {{kF32, y.dims(), y.data(), call.output}}, call.options));
    EXPECT_EQ(log, call.requests);
    EXPECT_EQ(ValuesOf(y), (std::vector<double>{21, 11}));
  }
}

}  // namespace
}  // namespace graft
