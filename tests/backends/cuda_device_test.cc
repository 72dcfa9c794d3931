// The CUDA device, through backends/device.h. tests/emulator has the tests of
// its streams and graphs.

#include <complex>
#include <thread>

#include "graft/backends/cuda/nvrtc.h"
#include "tests/backends/cuda_rig.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

using enum ElementType;

KernelSet Increment() {
  KernelSet kernels;
  kernels.Add(128, "i32* p, i64 n",
              "const int i = BlockId() * 128 + ThreadId();\n"
              "if (i < n) Store<kGlobal>(p + i, Load<kGlobal>(p + i) + i);");
  return kernels;
}

TEST_F(CudaTest, QueuesRunFromManyThreads) {
  CudaRig rig(Increment());
  std::vector<void*> arrays;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    arrays.push_back(rig.Upload(*Tensor::Zeros(kI32, {300})));
    threads.emplace_back([&rig, data = arrays.back()] {
      const Launch launch = {.blocks = 3, .buffers = {data}, .sizes = {300}};
      ASSERT_OK_AND_ASSIGN(const auto queue, rig.device().NewQueue());
      for (int call = 0; call < 5; ++call) {
        ASSERT_OK(queue->Begin({}));
        ASSERT_OK(queue->Run({launch, launch}, call > 0));
        ASSERT_OK(queue->Wait());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (void* data : arrays) {
    const Tensor result = rig.Download(data, kI32, {300});
    for (int i = 0; i < 300; ++i) ASSERT_EQ(result.As<int32_t>()[i], 10 * i);
  }
}

TEST_F(CudaTest, CopiesInEveryDirectionKeepTheirOrder) {
  constexpr MemoryKind kHost = MemoryKind::kHost;
  constexpr MemoryKind kDevice = MemoryKind::kDevice;
  CudaRig rig;
  int host[] = {7, 0, 0};
  void* first = rig.Allocate(4);
  void* second = rig.Allocate(4);
  Queue& queue = rig.queue();
  ASSERT_OK(queue.Begin({}));
  ASSERT_OK(queue.Copy(rig.Allocate(0), kDevice, nullptr, kHost, 0));
  ASSERT_OK(queue.Copy(first, kDevice, &host[0], kHost, 4));
  ASSERT_OK(queue.Copy(second, kDevice, first, kDevice, 4));
  ASSERT_OK(queue.Copy(&host[1], kHost, second, kDevice, 4));
  ASSERT_OK(queue.Copy(&host[2], kHost, &host[1], kHost, 4));
  ASSERT_OK(queue.Wait());
  EXPECT_EQ(host[2], 7);
}

TEST_F(CudaTest, LimitsAreErrorsThatLeaveTheDeviceUsable) {
  CudaRig rig(Increment());
  const auto huge = rig.device().Allocate(int64_t{1} << 45);
  EXPECT_TRUE(absl::IsResourceExhausted(huge.status())) << huge.status();
  Launch launch = {.blocks = (int64_t{1} << 32) + 1,
                   .buffers = {rig.Allocate(4)},
                   .sizes = {1}};
  EXPECT_TRUE(FailsWith(rig.Run({launch}), "4294967297 blocks"));
  launch.blocks = 1;
  EXPECT_OK(rig.Run({launch}));
  EXPECT_TRUE(FailsWith(rig.device().Load({}, {{"wide", 1025}}), "1 to 1024"));
}

TEST_F(CudaTest, CompileErrorsSayWhatIsWrong) {
  EXPECT_TRUE(FailsWith(CompileCuda("", "sm_70", CodeForm::kPtx), "sm_75, "));
  EXPECT_TRUE(
      FailsWith(CompileCuda("int x = nowhere;", "sm_90", CodeForm::kPtx),
                "\"nowhere\" is undefined"));
}

// The factors are left null, with leading sizes that cuBLAS would refuse.
TEST_F(CudaTest, AProductOfNoTermsIsZeroWithoutCublas) {
  CudaRig rig;
  for (GemmCall call : {GemmCall{kF16}, GemmCall{kC128},
                        GemmCall{.element = kBF16, .widens = true}}) {
    call.batch = 3;
    call.m = 11;
    call.n = 9;
    const ElementType element = call.ResultElement();
    call.c = rig.Upload(RandomTensor(element, {3, 9, 11}, 1));
    ASSERT_OK(rig.Run({call}));
    EXPECT_EQ(rig.Download(call.c, element, {3, 9, 11}),
              *Tensor::Zeros(element, {3, 9, 11}));
  }
}

// Multiplies the solution in `x` by op(A), reading only A's used elements.
Tensor MultiplyBack(const TrsmCall& call, const Tensor& a, const Tensor& x) {
  const auto at = [](const Tensor& t, int64_t i) {
    return std::complex(t.GetReal(i), t.GetImag(i));
  };
  const auto op_a = [&](int64_t matrix, int64_t row, int64_t column) {
    if (call.operation != TrsmCall::kNone) std::swap(row, column);
    if (row == column && call.unit_diagonal) return std::complex(1.0);
    if (call.lower ? row < column : row > column) return std::complex(0.0);
    const auto value = at(a, matrix * call.stride_a + column * call.lda + row);
    return call.operation == TrsmCall::kAdjoint ? std::conj(value) : value;
  };
  Tensor b = *Tensor::Allocate(x.element(), x.dims());
  for (int64_t i = 0; i < b.size(); ++i) {
    const int64_t matrix = i / call.stride_b;
    const int64_t row = i % call.m;
    const int64_t column = i / call.m % call.n;
    std::complex<double> sum;
    for (int64_t k = 0; k < call.lda; ++k) {
      sum += call.left_side
                 ? op_a(matrix, row, k) * at(x, i + k - row)
                 : at(x, i + (k - column) * call.m) * op_a(matrix, k, column);
    }
    b.SetReal(i, sum.real(), sum.imag());
  }
  return b;
}

// Fills in the operands of `call`, solves, and checks the solution.
void ExpectSolved(CudaRig& rig, TrsmCall call, bool shared_a = false) {
  const int64_t order = call.left_side ? call.m : call.n;
  const double limit = 1.0 / static_cast<double>(order);
  Tensor a =
      RandomTensor(call.element, {call.batch, order, order}, 1, -limit, limit);
  for (int64_t i = 0; i < call.batch * order; ++i) {
    const int64_t diagonal = i * order + i % order;
    a.SetReal(diagonal, 2 + a.GetReal(diagonal), a.GetImag(diagonal));
  }
  const Tensor b = RandomTensor(call.element, {call.batch, call.n, call.m}, 2);
  call.a = rig.Upload(a);
  call.lda = order;
  call.stride_a = shared_a ? 0 : order * order;
  call.b = rig.Upload(b);
  call.ldb = call.m;
  call.stride_b = call.m * call.n;
  ASSERT_OK(rig.Run({call}));
  EXPECT_TRUE(TensorsMatch(
      MultiplyBack(call, a, rig.Download(call.b, call.element, b.dims())), b,
      RealPartOf(call.element) == kF32 ? 1e-5 : 1e-13));
}

TEST_F(CudaTest, SolvesAll96KindsAloneAndInBatches) {
  CudaRig rig;
  for (const ElementType element : {kF32, kF64, kC64, kC128}) {
    for (int kind = 0; kind < 24; ++kind) {
      for (const int batch : {1, 3}) {
        SCOPED_TRACE(absl::StrCat(NameOf(element), " ", kind, " ", batch));
        ExpectSolved(rig, {.element = element,
                           .left_side = (kind & 1) != 0,
                           .lower = (kind & 2) != 0,
                           .unit_diagonal = (kind & 4) != 0,
                           .operation = TrsmCall::Operation(kind / 8),
                           .m = 3,
                           .n = 4,
                           .batch = batch});
      }
    }
  }
}

TEST_F(CudaTest, SolvesSharedLargeAndVeryManyMatrices) {
  CudaRig rig;
  ExpectSolved(rig, {.m = 3, .n = 2, .batch = 5}, /*shared_a=*/true);
  ExpectSolved(rig, {.m = 256, .n = 2, .batch = 2});
  ExpectSolved(rig, {.m = 1, .n = 1, .batch = 70'000});
}

}  // namespace
}  // namespace graft
