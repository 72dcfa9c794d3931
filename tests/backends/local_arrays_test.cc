// Kernels with local arrays, across a CPU's lanes and a GPU's threads.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "graft/backends/emit.h"
#include "tests/backends/scheduled_text.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

struct Kernel {
  const char* name;
  const char* text;
  // What the source has, as each target's schedule should be.
  const char* on_cpu;
  const char* on_cuda;
};

constexpr Kernel kKernels[] = {
    {"each point scans its own row, and picks from it by data",
     R"(func @main(%x: i32[N, 21]) -> (y) {
  %y = loop %x, %x {variables = [p in 0..N], iterators = [parallel], inputs = 1, outputs = 1} (%in: buffer<i32[N, 21]>, %out: buffer<i32[N, 21]>) {
    %row = alloc {uninitialized = true} : buffer<i32[21]>
    loop {variables = [i in 0..21], iterators = [parallel]} () {
      %v = load %in {at = [p, i]}
      store %v, %row {at = [i]}
      return
    }
    loop {variables = [r in 0..9, j in 1..21], iterators = [reduction, reduction]} () {
      %a = load %row {at = [j - 1]}
      %b = load %row {at = [j]}
      %sum = add %a, %b
      store %sum, %row {at = [j]}
      return
    }
    %first = load %row {at = [0]}
    bind_index %first {variable = pick}
    %picked = load %row {at = [mod(pick, 21)]}
    store %picked, %row {at = [mod(pick + 5, 21)]}
    loop {variables = [k in 0..21], iterators = [parallel]} () {
      %w = load %row {at = [k]}
      store %w, %out {at = [p, k]}
      return
    }
    return
  }
  return %y
})",
     "GRAFT_SHUFFLE(", "GRAFT_SHARED(i32"},
    {"one point steps a product through time",
     R"(func @main(%w: i32[64, 64], %u: i32[N, 64]) -> (y) {
  %y = loop %w, %u, %u {inputs = 2, outputs = 1} (%a: buffer<i32[64, 64]>, %in: buffer<i32[N, 64]>, %out: buffer<i32[N, 64]>) {
    %state = alloc : buffer<i32[64]>
    loop {variables = [t in 0..N], iterators = [reduction]} () {
      %next = alloc {uninitialized = true} : buffer<i32[64]>
      loop {variables = [i in 0..64], iterators = [parallel]} () {
        %input = load %in {at = [t, i]}
        %sum = loop %input {variables = [k in 0..64], iterators = [reduction]} (%s: i32[]) {
          %m = load %a {at = [k, i]}
          %v = load %state {at = [k]}
          %term = multiply %m, %v
          %more = add %s, %term
          return %more
        }
        store %sum, %next {at = [i]}
        return
      }
      loop {variables = [j in 0..64], iterators = [parallel]} () {
        %e = load %next {at = [j]}
        store %e, %state {at = [j]}
        store %e, %out {at = [t, j]}
        return
      }
      return
    }
    return
  }
  return %y
})",
     "LoadVector<kLocal", "GRAFT_KERNEL(64)"},
    {"each point reads back the rows that it has stored",
     R"(func @main(%x: i32[3, N, 200]) -> (y) {
  %y = loop %x {variables = [p in 0..3], iterators = [parallel], outputs = 1} (%out: buffer<i32[3, N, 200]>) {
    loop {variables = [t in 1..N], iterators = [reduction]} () {
      %zero = constant {value = i32[] 0}
      %total = loop %zero {variables = [k in 0..200], iterators = [reduction]} () {
        %v = load %out {at = [p, t - 1, k]}
        return %v
      } (%a: i32[], %b: i32[]) {
        %sum = add %a, %b
        return %sum
      }
      store %total, %out {at = [p, t - 1, 7]}
      loop {variables = [i in 0..200], iterators = [parallel]} () {
        %old = load %out {at = [p, t - 1, 199 - i]}
        %new = xor %old, %total
        store %new, %out {at = [p, t, i]}
        return
      }
      return
    }
    return
  }
  return %y
})",
     "LoadVector<kGlobal", "  Barrier();"},
};

class LocalArraysTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(LocalArraysTest, Backend::kCpu, Backend::kCuda);

TEST_P(LocalArraysTest, KernelsRunInParallelAndAsInterpreted) {
  for (const Kernel& kernel : kKernels) {
    SCOPED_TRACE(kernel.name);
    ASSERT_OK_AND_ASSIGN(Module module, ParseText(kernel.text));
    ASSERT_OK_AND_ASSIGN(const std::string source,
                         Emit(std::move(module), {.target = backend()}));
    EXPECT_TRUE(absl::StrContains(
        source.substr(source.find("kernel0") - 32),
        backend() == Backend::kCpu ? kernel.on_cpu : kernel.on_cuda));

    ASSERT_OK_AND_ASSIGN(module, ParseText(kernel.text));
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         Compile(std::move(module), options()));
    for (const int64_t n : {1, 19}) {
      std::vector<Tensor> inputs;
      for (const auto& input : executable.signature().inputs) {
        std::vector<int64_t> dims;
        for (const Index& dim : input.type.dims())
          dims.push_back(*dim.Evaluate({{"N", n}}));
        inputs.push_back(RandomTensor(input.type.element, dims, inputs.size()));
      }
      ExpectAsInterpreted(executable, kernel.text, inputs);
    }
  }
}

}  // namespace
}  // namespace graft
