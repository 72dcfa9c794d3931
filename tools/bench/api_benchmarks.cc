// What a C++ program pays to compile and to call, on the CPU.

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/graft.h"
#include "graft/ir/status.h"
#include "tools/bench/heap.h"

namespace graft::bench {
namespace {

using benchmark::State;
using Dims = std::vector<int64_t>;

template <absl::Status (*kRun)(State&)>
void Checked(State& state) {
  const absl::Status status = kRun(state);
  if (!status.ok()) state.SkipWithError(status.ToString().c_str());
}

#define GRAFT_BENCHMARK(function) BENCHMARK(Checked<function>)->Name(#function)

absl::StatusOr<Executable> CompileSqrtAdd(absl::string_view type) {
  Builder b;
  const Value root = Sqrt(b.Input("x", type));
  b.Output("sum", root + b.Input("y", type));
  return Compile(std::move(b), {Backend::kCpu});
}

absl::StatusOr<Executable> CompileSoftmax(absl::string_view type) {
  Builder b;
  const Value x = b.Input("x", type);
  const Value e = Exp(x - Max(x, {1}, kKeepDims));
  b.Output("y", e / Sum(e, {1}, kKeepDims));
  return Compile(std::move(b), {Backend::kCpu});
}

// Memory for inputs and a result of any one shape, up to a size.
class Arrays {
 public:
  explicit Arrays(int64_t size) : input_(size, 1), output_(size) {}

  absl::Status Call(const Executable& executable, const Dims& dims) {
    const TensorView input = {ElementType::kF32, dims, input_.data()};
    const TensorView inputs[] = {input, input};
    return executable.Run({inputs, executable.signature().inputs.size()},
                          {{ElementType::kF32, dims, output_.data()}});
  }

 private:
  std::vector<float> input_;
  std::vector<float> output_;
};

// Calls with each of the shapes in turn, and counts the allocations of a call.
absl::Status CallOn(State& state, const absl::StatusOr<Executable>& executable,
                    const std::vector<Dims>& shapes, int64_t largest) {
  GRAFT_RETURN_IF_ERROR(executable.status());
  Arrays arrays(largest);
  GRAFT_RETURN_IF_ERROR(arrays.Call(*executable, shapes.back()));
  int64_t allocations = 0;
  const Heap& heap = ThreadHeap();
  while (state.KeepRunningBatch(std::ssize(shapes))) {
    allocations -= heap.allocations;
    for (const Dims& dims : shapes)
      GRAFT_RETURN_IF_ERROR(arrays.Call(*executable, dims));
    allocations += heap.allocations;
  }
  state.counters["allocations"] = {static_cast<double>(allocations),
                                   benchmark::Counter::kAvgIterations};
  return absl::OkStatus();
}

absl::Status RepeatedCall(State& state) {
  return CallOn(state, CompileSqrtAdd("f32[2, 3]"), {{2, 3}}, 6);
}
GRAFT_BENCHMARK(RepeatedCall);

absl::Status CallWithANewShape(State& state) {
  return CallOn(state, CompileSqrtAdd("f32[*]"), {{2, 3}, {5}}, 6);
}
GRAFT_BENCHMARK(CallWithANewShape);

absl::Status Softmax(State& state) {
  const int64_t rows = state.range(0);
  const std::string size = state.range(1) != 0 ? "N" : absl::StrCat(rows);
  return CallOn(state, CompileSoftmax(absl::StrCat("f32[", size, ", 1000]")),
                {{rows, 1000}}, rows * 1000);
}
GRAFT_BENCHMARK(Softmax)
    ->ArgsProduct({{16, 8192}, {0, 1}})
    ->ArgNames({"rows", "symbolic"})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

absl::Status CompileFromTheCache(State& state) {
  GRAFT_RETURN_IF_ERROR(CompileSoftmax("f32[N, 1000]").status());
  while (state.KeepRunning())
    GRAFT_RETURN_IF_ERROR(CompileSoftmax("f32[N, 1000]").status());
  return absl::OkStatus();
}
GRAFT_BENCHMARK(CompileFromTheCache)->Unit(benchmark::kMillisecond);

// One compilation, which is cold if the kernel cache is empty, and a call on
// each shape. The label lists them.
absl::Status ManyShapes(State& state) {
  std::vector<Dims> shapes(200);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    shapes[i] = {2 + i / 5};
    for (int axis = 0; axis < i % 5; ++axis)
      shapes[i].push_back(2 + (i / 5 + axis) % 7);
  }
  Arrays arrays(int64_t{41} * 8 * 8 * 8 * 8);
  while (state.KeepRunning()) {
    GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                           CompileSqrtAdd("f32[*]"));
    for (const Dims& dims : shapes)
      GRAFT_RETURN_IF_ERROR(arrays.Call(executable, dims));
  }
  const auto list = [](std::string* text, const Dims& dims) {
    absl::StrAppend(text, "[", absl::StrJoin(dims, ","), "]");
  };
  state.SetLabel(absl::StrCat("[", absl::StrJoin(shapes, ",", list), "]"));
  return absl::OkStatus();
}
GRAFT_BENCHMARK(ManyShapes)->Iterations(1)->Unit(benchmark::kMillisecond);

// Runs of elementwise ops, some of them needless, between normalisations of
// the rows. Each run has its own constants.
absl::StatusOr<Module> LongGraph(int64_t ops) {
  Builder b;
  int64_t made = 0;
  b.set_listener([&](Op&) { ++made; });
  Value x = b.Input("x", "f32[64, 256]");
  const Value y = b.Input("y", "f32[64, 256]");
  for (int step = 1; made < ops && b.ok(); ++step) {
    const Value scaled = x * (1 + 1.0 / step);
    const Value shifted = Tanh(-(-scaled) + y);
    x = Maximum(shifted * 1, x - y);
    if (step % 10 == 0) x = x - Mean(x, {1}, kKeepDims);
  }
  b.Output("result", x);
  return std::move(b).Finish();
}

// The peak memory counts the graph too.
absl::Status AllPasses(State& state) {
  using Clock = std::chrono::steady_clock;
  ThreadHeap() = {};
  GRAFT_ASSIGN_OR_RETURN(Module module, LongGraph(state.range(0)));
  std::chrono::duration<double, std::milli> simplified = {};
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    const auto observe = [&](const Pass& pass, const Module&) {
      if (pass.name == "simplify") simplified = Clock::now() - start;
      return absl::OkStatus();
    };
    GRAFT_RETURN_IF_ERROR(
        RunPasses(DefaultPipeline(), CpuTarget(), module, observe));
  }
  state.counters["ops"] = static_cast<double>(state.range(0));
  state.counters["simplified_ms"] = simplified.count();
  state.counters["peak_bytes"] = static_cast<double>(ThreadHeap().peak_bytes);
  return absl::OkStatus();
}
GRAFT_BENCHMARK(AllPasses)->Arg(10'000)->Arg(100'000)->Iterations(1)->Unit(
    benchmark::kMillisecond);

}  // namespace
}  // namespace graft::bench
