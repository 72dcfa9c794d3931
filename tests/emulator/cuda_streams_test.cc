// How the CUDA device uses streams, graphs and contexts. The emulator's lazy
// streams turn a missing wait into a wrong result.

#include <thread>

#include "graft/backends/cuda/gpu.h"
#include "tests/backends/cuda_rig.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

using enum ElementType;

class StreamsTest : public EmulatorTest {
 protected:
  void SetUp() override {
    EmulatorTest::SetUp();
    if (IsSkipped()) return;
    KernelSet kernels;
    kernels.Add(1, "i64* p, i64 digit",
                "Store<kGlobal>(p, Load<kGlobal>(p) * 10 + digit);");
    rig_.emplace(kernels);
    digits_ = rig_->Upload(Tensor::IntegerScalar(kI64, 0));
    gpu_ = Gpu::Open().value();
    cu_ = gpu_->driver();
  }

  // The digits show which steps have run, and in what order.
  Launch Append(int digit) const {
    return {.buffers = {digits_}, .sizes = {digit}};
  }
  double Digits() { return rig_->Download(digits_, kI64, {}).GetReal(0); }

  void RunDetached(const std::vector<Step>& steps, CUstream stream,
                   bool unchanged = false) {
    ASSERT_OK(rig_->queue().Begin({.stream = stream}));
    ASSERT_OK(rig_->queue().Run(steps, unchanged));
    ASSERT_OK(rig_->queue().Detach());
  }

  void AsCaller(absl::FunctionRef<CUresult()> call) {
    EXPECT_OK(gpu_->InContext([&] { return cu_.Check(call(), "the caller"); }));
  }

  CUstream NewStream() {
    CUstream stream = nullptr;
    AsCaller(
        [&] { return cu_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING); });
    return stream;
  }

  EmulatorCounts CountRun(const std::vector<Step>& steps, bool unchanged) {
    emulator().StartCounting();
    EXPECT_OK(rig_->Run(steps, unchanged));
    return emulator().StopCounting();
  }

  std::optional<CudaRig> rig_;
  void* digits_ = nullptr;
  std::shared_ptr<const Gpu> gpu_;
  Driver cu_;
};

TEST_F(StreamsTest, RepeatedStepsReplayAGraphUntilTheyChange) {
  const std::vector<Step> steps = {Append(1), Append(2)};
  EXPECT_EQ(CountRun(steps, false).launches, 2);
  EXPECT_EQ(CountRun(steps, true).graph_replays, 1);
  const EmulatorCounts replay = CountRun(steps, true);
  EXPECT_EQ(replay.graph_replays, 1);
  EXPECT_EQ(replay.launches, 0);
  const std::vector<Step> others = {Append(3), Append(4)};
  EXPECT_EQ(CountRun(others, false).launches, 2);
  EXPECT_EQ(CountRun(others, true).graph_replays, 1);
  EXPECT_EQ(Digits(), 1212123434);
}

TEST_F(StreamsTest, ARepeatedSingleLaunchTakesFourDriverCalls) {
  CountRun({Append(1)}, false);
  AsCaller([&] {
    // The launch and the wait, each after a look at the current context.
    const EmulatorCounts counts = CountRun({Append(1)}, true);
    EXPECT_EQ(counts.driver_calls, 4);
    EXPECT_EQ(counts.launches, 1);
    return CUDA_SUCCESS;
  });
}

TEST_F(StreamsTest, ABatchOfSolvesIsOneCallAndKeepsItsPointers) {
  const std::vector<Step> steps = {
      TrsmCall{.m = 1,
               .n = 1,
               .batch = 3,
               .a = rig_->Upload(Tensor::RealScalar(kF32, 2)),
               .lda = 1,
               .b = rig_->Upload(MakeTensor(kF32, {3}, {4, 8, 12})),
               .ldb = 1,
               .stride_b = 1}};
  const EmulatorCounts first = CountRun(steps, false);
  EXPECT_EQ(first.blas_calls, 1);
  EXPECT_EQ(first.runs.size(), 1);
  const EmulatorCounts second = CountRun(steps, true);
  EXPECT_EQ(second.graph_replays, 1);
  EXPECT_EQ(second.runs.size(), 0);
  EXPECT_EQ(ValuesOf(rig_->Download(std::get<TrsmCall>(steps[0]).b, kF32, {3})),
            (std::vector<double>{1, 2, 3}));
}

TEST_F(StreamsTest, CallsKeepTheirOrderAcrossStreams) {
  CUstream a = NewStream();
  CUstream b = NewStream();
  emulator().StartCounting();
  RunDetached({Append(1)}, a);
  RunDetached({Append(2)}, b);
  RunDetached({Append(3)}, b);
  AsCaller([&] { return cu_.cuStreamDestroy(b); });
  RunDetached({Append(4), Append(5)}, nullptr);
  RunDetached({Append(4), Append(5)}, a, true);
  EXPECT_TRUE(emulator().StopCounting().runs.empty()) << "a call waited";
  EXPECT_EQ(Digits(), 1234545);
}

TEST_F(StreamsTest, PerThreadStreamsAreToldApart) {
  for (const int digit : {1, 2}) {
    std::thread([&] {
      RunDetached({Append(digit)}, CU_STREAM_PER_THREAD);
    }).join();
  }
  EXPECT_EQ(Digits(), 12);
}

TEST_F(StreamsTest, WaitCoversDetachedCalls) {
  RunDetached({Append(1)}, NewStream());
  emulator().StartCounting();
  ASSERT_OK(rig_->queue().Wait());
  EXPECT_EQ(emulator().StopCounting().runs.size(), 1);
}

TEST_F(StreamsTest, ACallFollowsTheCallersEarlierWork) {
  const int64_t seven = 7;
  const auto upload = [&](CUstream stream) {
    AsCaller([&] {
      return cu_.cuMemcpyHtoDAsync(AddressOf(digits_), &seven, 8, stream);
    });
  };
  upload(nullptr);
  ASSERT_OK(rig_->Run({Append(1)}));
  EXPECT_EQ(Digits(), 71);
  CUstream stream = NewStream();
  upload(stream);
  RunDetached({Append(2)}, stream);
  EXPECT_EQ(Digits(), 72);
}

TEST_F(StreamsTest, ACapturingStreamIsRefusedAndLeftIntact) {
  CUstream stream = NewStream();
  AsCaller([&] {
    return cu_.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  });
  EXPECT_TRUE(FailsWith(rig_->queue().Begin({.stream = stream}), "capturing"));
  CUgraph graph = nullptr;
  AsCaller([&] { return cu_.cuStreamEndCapture(stream, &graph); });
  RunDetached({Append(1)}, stream);
  EXPECT_EQ(Digits(), 1);
}

TEST_F(StreamsTest, TheCurrentContextIsLeftAsItWas) {
  const auto current_after_a_call = [&] {
    EXPECT_OK(rig_->Run({Append(1)}));
    CUcontext current = nullptr;
    EXPECT_EQ(cu_.cuCtxGetCurrent(&current), CUDA_SUCCESS);
    return current;
  };
  EXPECT_EQ(current_after_a_call(), nullptr);
  AsCaller([&] {
    EXPECT_EQ(current_after_a_call(), gpu_->context());
    return CUDA_SUCCESS;
  });
}

TEST_F(EmulatorTest, ADeviceReleasesAllThatItTook) {
  const int64_t before = emulator().LiveObjects();
  {
    CudaRig rig;
    void* data = rig.Allocate(12);
    const std::vector<Step> steps = {
        TrsmCall{.m = 1,
                 .n = 1,
                 .batch = 2,
                 .a = data,
                 .lda = 1,
                 .b = static_cast<float*>(data) + 1,
                 .ldb = 1,
                 .stride_b = 1}};
    ASSERT_OK(rig.Run(steps));
    ASSERT_OK(rig.Run(steps, true));
    EXPECT_GT(emulator().LiveObjects(), before);
  }
  EXPECT_EQ(emulator().LiveObjects(), before);
}

TEST_F(EmulatorTest, AMissingGpuGetsAdvice) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const absl::Status status = OpenCudaDevice().status();
  unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_TRUE(FailsWith(status, "CUDA_ERROR_NO_DEVICE"));
  EXPECT_TRUE(FailsWith(status, "--backend cpu"));
}

TEST_F(EmulatorTest, AMissingLibraryGetsAdvice) {
  EXPECT_TRUE(FailsWith(
      OpenCudaLibrary("libgraft-absent.so.1", "the package",
                      [](const SharedLibrary&) { return absl::OkStatus(); }),
      "install the package, or use --backend cpu"));
}

}  // namespace
}  // namespace graft
