// The CPU's calls of BLAS.

#include <latch>
#include <thread>

#include "absl/strings/str_replace.h"
#include "graft/backends/cpu/blas.h"
#include "graft/backends/cpu/openblas.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/shared_library.h"
#include "tests/backends/scheduled_text.h"

namespace graft {
namespace {

// Copies b by its bytes, then solves in place. Buffers are flat, whatever the
// layouts, and the sizes come from the shape of a third input.
constexpr absl::string_view kSolve = R"(
func @main(%a: $type[A], %b: $type[B], %sizes: u8[K, M, N, 0]) -> (x) {
  %triangles = to_buffer %a
  %sides = to_buffer %b
  %out = alloc {uninitialized = true} : buffer<$type[B]>
  %from = view %sides : buffer<u8[$width*B]>
  %to = view %out : buffer<u8[$width*B]>
  kernel () {
    for {variables = [i in 0..$width*B]} () {
      %byte = load %from {at = [i]}
      store %byte, %to {at = [i]}
      return
    }
    return
  }
  trsm %triangles, %out {m = M, n = N, batch = K, $flags}
  %x = to_tensor %out
  return %x
})";

struct Solve {
  ElementType element;
  int bits;  // One for each flag.
  absl::string_view transpose;
  int64_t batch;
  int64_t m;
  int64_t n;
};

void ExpectSolves(const Solve& solve, int threads) {
  auto bit = [&](int i) { return (solve.bits >> i & 1) != 0; };
  auto flag = [&](int i) { return bit(i) ? "true" : "false"; };
  auto layout = [&](int i) { return bit(i) ? "column_major" : "row_major"; };
  // The verifier refuses this.
  if (solve.transpose == "ADJOINT" && bit(4) != bit(5)) return;
  const std::string flags =
      absl::StrCat("left_side = ", flag(0), ", lower = ", flag(1),
                   ", unit_diagonal = ", flag(2), ", shared_a = ", flag(3),
                   ", a_layout = ", layout(4), ", b_layout = ", layout(5),
                   ", transpose_a = ", solve.transpose);
  const std::string text = absl::StrReplaceAll(
      kSolve, {{"$type", NameOf(solve.element)},
               {"$width", absl::StrCat(ByteWidth(solve.element))},
               {"$flags", flags}});
  SCOPED_TRACE(absl::StrCat(NameOf(solve.element), " ", flags));
  const int64_t order = bit(0) ? solve.m : solve.n;
  const int64_t rows = (bit(3) ? 1 : solve.batch) * order;
  Tensor a = RandomTensor(solve.element, {rows * order}, 1, -0.1, 0.1);
  for (int64_t row = 0; row < rows; ++row) {
    a.SetReal(row * order + row % order, 2, 1);
  }
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(text, {Backend::kCpu, threads}));
  ExpectAsInterpreted(
      executable, text,
      {a, RandomTensor(solve.element, {solve.batch * solve.m * solve.n}, 2),
       RandomTensor(ElementType::kU8, {solve.batch, solve.m, solve.n, 0}, 0)},
      RealPartOf(solve.element) == ElementType::kF32 ? 1e-5 : 1e-13);
}

TEST(CpuTrsmTest, SolvesEveryKindInEveryLayout) {
  for (const ElementType element : {ElementType::kF32, ElementType::kF64,
                                    ElementType::kC64, ElementType::kC128}) {
    for (const char* transpose : {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}) {
      for (int bits = 0; bits < 64; ++bits) {
        ExpectSolves({element, bits, transpose, 2, 3, 4}, 1);
      }
    }
  }
}

TEST(CpuTrsmTest, SharesABatchOrTheRightHandSidesAmongThreads) {
  const TrsmCall single = {.element = ElementType::kF64,
                           .left_side = true,
                           .m = 101,
                           .n = 103,
                           .batch = 1};
  ASSERT_EQ(WorkOf(single, 3).UsefulThreads(3), 3);
  for (const int left_side : {0, 1}) {
    ExpectSolves({ElementType::kF32, left_side, "TRANSPOSE", 11, 40, 45}, 3);
    ExpectSolves({ElementType::kF64, left_side, "TRANSPOSE", 1, 101, 103}, 3);
  }
}

TEST(CpuTrsmTest, SolvesOneRightHandSideInEveryLayout) {
  for (const char* transpose : {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}) {
    for (int bits = 0; bits < 64; bits += 3) {
      const bool left_side = bits % 2 != 0;
      ExpectSolves({ElementType::kC128, bits, transpose, 2, left_side ? 64 : 1,
                    left_side ? 1 : 64},
                   1);
    }
  }
}

TEST(CpuTrsmTest, SkipsEmptySolves) {
  ExpectSolves({ElementType::kF32, 0, "TRANSPOSE", 0, 3, 4}, 1);
  ExpectSolves({ElementType::kF32, 0, "TRANSPOSE", 2, 0, 4}, 1);
  ExpectSolves({ElementType::kF32, 0, "TRANSPOSE", 2, 3, 0}, 1);
}

TEST(CpuTrsmTest, LeavesTheProcessItsOwnBlasThreads) {
  ASSERT_OK_AND_ASSIGN(const SharedLibrary blas,
                       SharedLibrary::Open("libopenblas.so.0"));
  int (*get_threads)() = nullptr;
  ASSERT_OK(blas.Find("openblas_get_num_threads", get_threads));
  void (*set_threads)(int) = nullptr;
  ASSERT_OK(blas.Find("openblas_set_num_threads", set_threads));
  set_threads(2);
  const int before = get_threads();
  ExpectSolves({ElementType::kF32, 0, "TRANSPOSE", 2, 3, 4}, 1);
  EXPECT_EQ(get_threads(), before);
}

// OpenBLAS's OpenMP build takes its number of threads from each caller's own.
TEST(CpuTrsmTest, OverlappingCallersEachRestAndGetBackTheirOpenMpThreads) {
  ASSERT_OK_AND_ASSIGN(const SharedLibrary self, SharedLibrary::Open(""));
  int (*get_threads)() = nullptr;
  ASSERT_OK(self.Find("omp_get_max_threads", get_threads));
  void (*set_threads)(int) = nullptr;
  ASSERT_OK(self.Find("omp_set_num_threads", set_threads));
  ASSERT_OK_AND_ASSIGN(const blas::Library* library, blas::Routines::Open());
  std::latch both_inside(2);
  const auto call = [&](int threads) {
    set_threads(threads);
    {
      const blas::Routines routines(*library, ElementType::kF32);
      both_inside.arrive_and_wait();
      EXPECT_EQ(get_threads(), 1);
    }
    EXPECT_EQ(get_threads(), threads);
  };
  const std::jthread first(call, 5);
  const std::jthread second(call, 7);
}

TEST(CpuTrsmTest, RefusesSizesPast32Bits) {
  EXPECT_TRUE(FailsWith(
      RunLibraryCall(
          TrsmCall{
              .m = 1, .n = int64_t{1} << 32, .batch = 1, .lda = 1, .ldb = 1},
          1, 1),
      "too large for BLAS"));
}

}  // namespace
}  // namespace graft
