// Hand-written kernels with local arrays, branches and nests of loops, across a
// CPU's lanes and a GPU's threads.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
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
    {"all the lanes follow one chain of links through an array",
     R"(func @main(%x: i32[37]) -> (y) {
  %y = loop %x, %x {inputs = 1, outputs = 1} (%in: buffer<i32[37]>, %out: buffer<i32[37]>) {
    %links = alloc {uninitialized = true} : buffer<i32[20]>
    loop {variables = [j in 0..20], iterators = [parallel]} () {
      %link = load %in {at = [j]}
      store %link, %links {at = [j]}
      return
    }
    %start = load %in {at = [0]}
    loop {variables = [i in 0..37], iterators = [parallel]} () {
      %v = load %in {at = [i]}
      %sum, %end = loop %v, %start {variables = [k in 0..100], iterators = [reduction]} (%s: i32[], %at: i32[]) {
        bind_index %at {variable = place}
        %next = load %links {at = [mod(place, 20)]}
        %more = add %s, %next
        return %more, %next
      }
      store %sum, %out {at = [i]}
      return
    }
    return
  }
  return %y
})",
     "StoreLanes<kGlobal", "GRAFT_SHARED(i32"},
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

class NestTest : public BackendTest {
 protected:
  static void ExpectRunsAsInterpreted(const std::string& text,
                                      const std::vector<double>& input) {
    ASSERT_OK_AND_ASSIGN(Module module, ParseText(text));
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         Compile(std::move(module), options()));
    ExpectAsInterpreted(
        executable, text,
        {MakeTensor(ElementType::kI32, {std::ssize(input)}, input)});
  }
};
GRAFT_TEST_ON_BACKENDS(NestTest, Backend::kCpu, Backend::kCuda);

TEST_P(NestTest, RowsThatTakeAnotherBranchKeepTheirContents) {
  ExpectRunsAsInterpreted(R"(global @g = i32[40] 3
func @main(%x: i32[5]) -> (doubled, kept) {
  %out = global {name = "g"} : buffer<i32[40]>
  loop %x {variables = [i in 0..5, j in 0..8], iterators = [parallel, parallel], inputs = 1} (%in: buffer<i32[5]>) {
    %branch = load %in {at = [i]}
    case %branch () {
      %v = load %out {at = [8*i + j]}
      %twice = add %v, %v
      store %twice, %out {at = [8*i + j]}
      return
    } () {
      return
    }
    return
  }
  %doubled = load %out {at = [3]}
  %kept = load %out {at = [11]}
  return %doubled, %kept
})",
                          {0, 1, 0, 1, 1});
}

// Replaces each element, named %v, by the %result of `body`.
std::string ForEachElement(absl::string_view body) {
  return absl::StrCat(R"(func @main(%x: i32[N]) -> (y) {
  %y = loop %x {variables = [p in 0..N], iterators = [parallel], outputs = 1} (%out: buffer<i32[N]>) {
    %v = load %out {at = [p]}
    )",
                      body, R"(
    store %result, %out {at = [p]}
    return
  }
  return %y
})");
}

TEST_P(NestTest, ManyLoopsWhoseBoundsAreDataCanNest) {
  constexpr int kDepth = 8;
  std::string body = "bind_index %v {variable = n}\n%s0 = add %v, %v\n";
  for (int d = 1; d <= kDepth; ++d) {
    absl::SubstituteAndAppend(
        &body,
        "%t$0 = loop %s$1 {variables = [k$0 in 0..n], iterators = [reduction]} "
        "(%s$0: i32[]) {\n",
        d, d - 1);
  }
  absl::SubstituteAndAppend(&body, "%t$0 = add %s$1, %v\n", kDepth + 1, kDepth);
  for (int d = kDepth; d > 0; --d)
    absl::SubstituteAndAppend(&body, "return %t$0\n}\n", d + 1);
  ExpectRunsAsInterpreted(ForEachElement(body + "%result = add %t1, %v"),
                          {0, 1, 2, -1});
}

// Clang refuses blocks that nest over 256 deep.
TEST_P(NestTest, TheBranchesOfACaseDoNotNest) {
  std::string body = "case %v";
  for (int i = 0; i < 20; ++i) {
    absl::SubstituteAndAppend(&body,
                              " () {\n%c$0 = constant {value = i32[] $1}\n"
                              "store %c$0, %out {at = [p]}\nreturn\n}",
                              i, i * i);
  }
  const std::string text =
      ForEachElement(body + "\n%result = load %out {at = [p]}");
  ExpectRunsAsInterpreted(text, {0, 7, 18, 19, 20, -1});
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(text));
  ASSERT_OK_AND_ASSIGN(const std::string source,
                       Emit(std::move(module), {.target = backend()}));
  EXPECT_FALSE(absl::StrContains(source.substr(source.find("kernel0")),
                                 "\n" + std::string(20, ' ')));
}

}  // namespace
}  // namespace graft
