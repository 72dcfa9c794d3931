// The limits of the machine, on as many threads as Graft has.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "graft/backends/cpu/threads.h"

namespace graft::bench {
namespace {

// The argument is the working set: all threads' sources and targets.
void Copy(benchmark::State& state) {
  const int64_t bytes = state.range(0) / 2 / state.threads();
  const std::vector<char> source(bytes, 1);
  std::vector<char> target(bytes, 2);
  while (state.KeepRunning()) {
    std::memcpy(target.data(), source.data(), bytes);
    benchmark::DoNotOptimize(target.data());
  }
  state.SetBytesProcessed(2 * bytes * state.iterations());
  state.SetLabel(std::to_string(state.range(0)));
}

#if defined(__AVX512F__)
constexpr int kRegisterBytes = 64;
#elif defined(__AVX__)
constexpr int kRegisterBytes = 32;
#else
constexpr int kRegisterBytes = 16;
#endif

// Multiply-adds on registers, in enough chains to hide their latency.
template <typename T>
void Peak(benchmark::State& state) {
  using Vector [[gnu::vector_size(kRegisterBytes)]] = T;
  constexpr int kChains = kRegisterBytes == 64 ? 24 : 12;
  constexpr int64_t kSteps = 10'000;
  T half = 0.5;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(half);
    const Vector factor = Vector{} + half;
    Vector sums[kChains];
    for (int i = 0; i < kChains; ++i) sums[i] = factor * static_cast<T>(i);
    for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    Vector total = {};
    for (const Vector& sum : sums) total += sum;
    benchmark::DoNotOptimize(total);
  }
  constexpr int64_t kLanes = kRegisterBytes / sizeof(T);
  state.SetItemsProcessed(2 * kLanes * kChains * kSteps * state.iterations());
  state.SetLabel(sizeof(T) == 4 ? "f32" : "f64");
}

void OnAllThreads(benchmark::internal::Benchmark* benchmark) {
  benchmark->Threads(AvailableThreads())->UseRealTime()->MinTime(0.05);
}

BENCHMARK(Copy)
    ->RangeMultiplier(2)
    ->Range(1 << 16, 1 << 29)
    ->Apply(OnAllThreads);
BENCHMARK(Peak<float>)->Apply(OnAllThreads);
BENCHMARK(Peak<double>)->Apply(OnAllThreads);

}  // namespace
}  // namespace graft::bench
