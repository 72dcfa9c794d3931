// Plants each fault that the emulator is to catch, and checks what it counts.

#include <cublas_v2.h>

#include <cmath>
#include <set>
#include <thread>

#include "graft/backends/cuda/gpu.h"
#include "graft/backends/cuda/nvrtc.h"
#include "tests/backends/cuda_rig.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

using enum ElementType;

// A body sees the thread t, 256 floats at p, and 1,024 shared ones at s.
int AddKernel(KernelSet& kernels, absl::string_view body, int threads = 64) {
  return kernels.Add(threads, "f32* p",
                     absl::StrCat("const int t = ThreadId();\n"
                                  "GRAFT_SHARED(f32, s, 1024);\n",
                                  body));
}

Launch On(void* p, int kernel = 0, int64_t blocks = 1) {
  return {.kernel = kernel, .blocks = blocks, .buffers = {p}};
}

TEST_F(EmulatorTest, CatchesFaultsInKernels) {
  const struct {
    const char* body;
    const char* fault;  // Null for a like kernel that is right.
  } kCases[] = {
      {"Store<kGlobal>(p + 192 + t, 0.f);", nullptr},
      {"Store<kGlobal>(p + 193 + t, 0.f);",
       "thread 63: 4 bytes at offset 1024"},
      {"Load<kInput>(p - 1 + t);", "offset -4 are out of bounds"},
      {"Store<kShared>(s + 961 + t, 0.f);", "out of bounds"},
      {"Fail((u32*)p + 256, 1);", "out of bounds"},
      {"Load<kGlobal>(s);", "not global memory"},
      {"Load<kShared>(p);", "not shared memory"},
      {"LoadVector<kInput, 4, false>(p + 2);", nullptr},
      {"LoadVector<kInput, 4, true>(p + 2);", "misaligned access of 16"},
      {"StoreVector<kShared, true>(s + 1, Splat<2>(0.f));", "misaligned"},
      {"Store<kGlobal>(p + t, Load<kGlobal>(p + t));", nullptr},
      {"Store<kGlobal>(p + t, Load<kInput>(p + t));", "reads as kInput"},
      {"if (t < 63) Barrier();", "divergent barrier: thread 63"},
      {"if (t < 32) Barrier(); else Barrier();", "divergent barrier"},
      {"for (int i = 0; i <= t / 32; ++i) Barrier();", "divergent barrier"},
      {"if (t < 16) WordOfLane(0xFFFF, 0, 15);", nullptr},
      {"if (t < 16) WordOfLane(0xFFFF, 0, 16);", "mask lacks"},
      {"if (t < 17) WordOfLane(0xFFFF, 0, 0);", "mask lacks"},
      {"if (t < 16) WordOfLane(~0u, 0, 16);", "lane that is not running"},
      {"if (t < 16) WordOfLane(~0u, 0, 0); Barrier();", "divergent shuffle"},
      {"Store<kShared>(s + t, 1.f); Barrier(); Load<kShared>(s + (t ^ 1));",
       nullptr},
      {"Store<kShared>(s + t, 1.f); Load<kShared>(s + (t ^ 1));", "race"},
      {"Barrier(); Load<kShared>(s + (t ^ 32)); Store<kShared>(s + t, 1.f);",
       "race"},
      {"Store<kShared>(s + t, 1.f); WordOfLane(~0u, 0, 0); Load<kShared>(s);",
       "race"},
      {"Store<kShared>(s, 1.f);", nullptr},
      {"Store<kShared>(s, f32(t));", "race"},
  };
  KernelSet kernels;
  for (const auto& test : kCases) AddKernel(kernels, test.body);
  CudaRig rig(kernels);
  void* p = rig.Allocate(1024);
  int kernel = 0;
  for (const auto& test : kCases) {
    SCOPED_TRACE(test.body);
    const absl::Status status = rig.Run({On(p, kernel++)});
    if (test.fault == nullptr) {
      EXPECT_OK(status);
    } else {
      EXPECT_TRUE(FailsWith(status, test.fault));
      // The fault is sticky.
      EXPECT_TRUE(FailsWith(rig.device().Allocate(1), test.fault));
      EXPECT_NE(emulator().TakeFault(), "");
    }
  }
}

// Calls the driver directly, in the context, with a kernel that fills p with 1.
class DriverTest : public EmulatorTest {
 protected:
  void SetUp() override {
    EmulatorTest::SetUp();
    if (IsSkipped()) return;
    gpu_ = Gpu::Open().value();
    cu_ = gpu_->driver();
    AddKernel(kernels_, "Store<kGlobal>(p + t, 1.f);");
    const std::string cubin =
        CompileCuda(kernels_.source(), "sm_90", CodeForm::kCubin).value();
    ASSERT_FALSE(cu_.cuCtxPushCurrent(gpu_->context()) ||
                 cu_.cuModuleLoadData(&module_, cubin.data()) ||
                 cu_.cuModuleGetFunction(&fill_, module_, "k0") ||
                 cu_.cuMemAlloc(&p_, 256));
  }

  void TearDown() override {
    EmulatorTest::TearDown();
    if (gpu_ != nullptr) cu_.cuCtxPopCurrent(nullptr);
  }

  CUstream NewStream(unsigned flags = CU_STREAM_NON_BLOCKING) {
    CUstream stream = nullptr;
    EXPECT_EQ(cu_.cuStreamCreate(&stream, flags), CUDA_SUCCESS);
    return stream;
  }

  CUresult Fill(CUstream stream, unsigned blocks = 1, unsigned threads = 64) {
    void* argument = &p_;
    return cu_.cuLaunchKernel(fill_, blocks, 1, 1, threads, 1, 1, 0, stream,
                              &argument, nullptr);
  }

  float Read(CUstream stream) {
    float x = 0;
    EXPECT_EQ(cu_.cuMemcpyDtoHAsync(&x, p_, 4, stream), CUDA_SUCCESS);
    EXPECT_EQ(x, 0) << "the copy ran before the wait";
    EXPECT_EQ(cu_.cuStreamSynchronize(stream), CUDA_SUCCESS);
    return x;
  }

  // The result of `call`, which is to spoil the capture.
  CUresult InCapture(CUstream stream, CUstreamCaptureMode mode,
                     absl::FunctionRef<CUresult()> call) {
    EXPECT_EQ(cu_.cuStreamBeginCapture(stream, mode), CUDA_SUCCESS);
    const CUresult result = call();
    CUgraph graph = nullptr;
    EXPECT_EQ(cu_.cuStreamEndCapture(stream, &graph),
              result ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
    return result;
  }

  std::shared_ptr<const Gpu> gpu_;
  Driver cu_;
  KernelSet kernels_;
  CUmodule module_ = nullptr;
  CUfunction fill_ = nullptr;
  CUdeviceptr p_ = 0;
};

CUresult OnAnotherThread(absl::FunctionRef<CUresult()> call) {
  CUresult result = CUDA_SUCCESS;
  std::thread([&] { result = call(); }).join();
  return result;
}

TEST_F(DriverTest, HostCannotReadDeviceMemory) {
  EXPECT_DEATH((void)*reinterpret_cast<volatile char*>(p_), "");
  EXPECT_EQ(cu_.cuMemcpyHtoDAsync(p_, reinterpret_cast<void*>(p_), 4, nullptr),
            CUDA_ERROR_INVALID_VALUE);
}

TEST_F(DriverTest, KernelCannotTouchHostOrFreedMemory) {
  float host[64];
  ASSERT_EQ(cu_.cuMemFree(p_), CUDA_SUCCESS);
  for (const auto& [address, fault] :
       {std::pair(p_, "freed"), std::pair(AddressOf(host), "is host memory")}) {
    p_ = address;
    ASSERT_EQ(Fill(nullptr), CUDA_SUCCESS);
    EXPECT_EQ(cu_.cuStreamSynchronize(nullptr), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_NE(emulator().TakeFault().find(fault), std::string::npos);
  }
}

TEST_F(DriverTest, RefusesBadSizes) {
  EXPECT_EQ(Fill(nullptr, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Fill(nullptr, 1U << 31), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Fill(nullptr, 1, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Fill(nullptr, 1, 65), CUDA_ERROR_INVALID_VALUE);
  char host[257];
  EXPECT_EQ(cu_.cuMemcpyDtoHAsync(host, p_, 257, nullptr),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cu_.cuMemAlloc(&p_, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(DriverTest, RefusesAMissingContextAndDeadHandles) {
  EXPECT_EQ(OnAnotherThread([&] { return Fill(nullptr); }),
            CUDA_ERROR_INVALID_CONTEXT);
  CUstream stream = NewStream();
  ASSERT_EQ(cu_.cuStreamDestroy(stream), CUDA_SUCCESS);
  EXPECT_EQ(Fill(stream), CUDA_ERROR_INVALID_HANDLE);
  ASSERT_EQ(cu_.cuModuleUnload(module_), CUDA_SUCCESS);
  EXPECT_EQ(Fill(nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(DriverTest, RefusesACubinForAnotherArchitecture) {
  ASSERT_OK_AND_ASSIGN(
      const std::string cubin,
      CompileCuda(kernels_.source(), "sm_80", CodeForm::kCubin));
  EXPECT_EQ(cu_.cuModuleLoadData(&module_, cubin.data()),
            CUDA_ERROR_NO_BINARY_FOR_GPU);
}

TEST_F(DriverTest, AMissingWaitBetweenStreamsShows) {
  CUstream writer = NewStream();
  CUstream reader = NewStream();
  ASSERT_EQ(Fill(writer), CUDA_SUCCESS);
  EXPECT_TRUE(std::isnan(Read(reader)));
  EXPECT_TRUE(std::isnan(Read(nullptr)));
  CUevent event = nullptr;
  ASSERT_FALSE(cu_.cuEventCreate(&event, 0) ||
               cu_.cuEventRecord(event, writer) ||
               cu_.cuStreamWaitEvent(reader, event, 0));
  EXPECT_EQ(Read(reader), 1);
}

TEST_F(DriverTest, OnlyBlockingStreamsFollowTheLegacyOne) {
  ASSERT_EQ(Fill(nullptr), CUDA_SUCCESS);
  EXPECT_TRUE(std::isnan(Read(NewStream())));
  EXPECT_EQ(Read(NewStream(CU_STREAM_DEFAULT)), 1);
}

TEST_F(DriverTest, CatchesForbiddenCallsDuringCapture) {
  constexpr auto kLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  constexpr auto kForbidden = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  CUstream stream = NewStream();
  const auto allocate = [&] { return cu_.cuMemAlloc(&p_, 256); };
  const auto allocate_elsewhere = [&] {
    return OnAnotherThread([&] {
      cu_.cuCtxPushCurrent(gpu_->context());
      return allocate();
    });
  };
  const auto wait = [&] { return cu_.cuStreamSynchronize(stream); };
  const auto use_legacy = [&] { return Fill(nullptr); };
  EXPECT_EQ(InCapture(stream, kLocal, allocate), kForbidden);
  EXPECT_EQ(InCapture(stream, kRelaxed, allocate), CUDA_SUCCESS);
  EXPECT_EQ(InCapture(stream, kLocal, allocate_elsewhere), CUDA_SUCCESS);
  EXPECT_EQ(
      InCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, allocate_elsewhere),
      kForbidden);
  EXPECT_EQ(InCapture(stream, kRelaxed, wait), kForbidden);
  EXPECT_EQ(InCapture(stream, kLocal, [&] { return cu_.cuMemFree(p_); }),
            kForbidden);
  EXPECT_EQ(InCapture(stream, kLocal, [&] { return Fill(stream); }),
            CUDA_SUCCESS);
  EXPECT_TRUE(std::isnan(Read(stream))) << "captured work ran";
  EXPECT_EQ(InCapture(NewStream(CU_STREAM_DEFAULT), kLocal, use_legacy),
            CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_EQ(cu_.cuStreamBeginCapture(nullptr, kLocal), kForbidden);
}

#define GRAFT_TESTED_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate)                        \
  X(cublasDestroy)                       \
  X(cublasSetStream)                     \
  X(cublasSetWorkspace) X(cublasStrsm_64) X(cublasStrsmBatched_64)

struct TestedCublas {
  GRAFT_CUDA_FUNCTIONS(GRAFT_TESTED_CUBLAS_FUNCTIONS)
};

TEST_F(DriverTest, CatchesFaultsInCallsToCublas) {
  ASSERT_OK_AND_ASSIGN(
      const TestedCublas* blas,
      OpenOnce<TestedCublas>(absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR),
                             "the emulator"));
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(blas->cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  auto* const matrix = reinterpret_cast<float*>(p_);
  const auto trsm = [&](auto routine, int64_t m, int64_t stride, auto operand,
                        auto... batch) {
    const float one = 1;
    return routine(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
                   CUBLAS_OP_N, CUBLAS_DIAG_UNIT, m, 1, &one, operand, stride,
                   operand, stride, batch...);
  };
  const auto expect_fault = [&](cublasStatus_t status, const char* fault) {
    EXPECT_EQ(status, CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(cu_.cuStreamSynchronize(nullptr), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_NE(emulator().TakeFault().find(fault), std::string::npos);
  };
  expect_fault(trsm(blas->cublasStrsmBatched_64, 1, 1, &matrix, 1),
               "is host memory");
  expect_fault(trsm(blas->cublasStrsm_64, 9, 9, matrix), "out of bounds");
  EXPECT_EQ(trsm(blas->cublasStrsm_64, 2, 1, matrix),
            CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(trsm(blas->cublasStrsmBatched_64, 1, 1, &matrix, 65'536),
            CUBLAS_STATUS_INVALID_VALUE);

  // The workspace is lost if it is set before the stream.
  CUstream stream = NewStream();
  const auto solve = [&] {
    return trsm(blas->cublasStrsm_64, 1, 1, matrix) ? CUDA_ERROR_UNKNOWN
                                                    : CUDA_SUCCESS;
  };
  blas->cublasSetWorkspace(handle, matrix, 256);
  blas->cublasSetStream(handle, stream);
  EXPECT_TRUE(InCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, solve));
  blas->cublasSetWorkspace(handle, matrix, 256);
  EXPECT_FALSE(InCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, solve));
  EXPECT_EQ(blas->cublasDestroy(handle), CUBLAS_STATUS_SUCCESS);
}

TEST_F(EmulatorTest, NewMemoryIsPoisoned) {
  KernelSet kernels;
  AddKernel(kernels,
            "Store<kGlobal>(p + BlockId(), Load<kShared>(s));"
            "Store<kShared>(s, 1.f);",
            1);
  CudaRig rig(kernels);
  void* p = rig.Allocate(8);
  for (const ElementType type : {kF16, kBF16, kF32, kF64}) {
    EXPECT_TRUE(std::isnan(rig.Download(p, type, {}).GetReal(0)));
  }
  p = rig.Upload(MakeTensor(kF32, {2}, {0, 0}));
  ASSERT_OK(rig.Run({On(p, 0, 2)}));
  EXPECT_TRUE(TensorsMatch(rig.Download(p, kF32, {2}),
                           MakeTensor(kF32, {2}, {NAN, NAN})));
}

TEST_F(EmulatorTest, TheSeedShufflesThreadsAndBlocks) {
  KernelSet kernels;
  AddKernel(kernels,
            "Store<kGlobal>(p, f32(t)); Store<kGlobal>(p + 1, f32(BlockId()));"
            "Barrier(); Store<kGlobal>(p + 2, f32(t));");
  CudaRig rig(kernels);
  void* p = rig.Allocate(12);
  const auto last_writers = [&](int seed) {
    emulator().SetSeed(seed);
    EXPECT_OK(rig.Run({On(p, 0, 16)}));
    return ValuesOf(rig.Download(p, kF32, {3}));
  };
  std::set<double> seen[3];
  for (int seed = 0; seed < 8; ++seed) {
    const std::vector<double> writers = last_writers(seed);
    EXPECT_EQ(last_writers(seed), writers);
    for (int i = 0; i < 3; ++i) seen[i].insert(writers[i]);
  }
  for (const std::set<double>& writers : seen) EXPECT_GT(writers.size(), 1);
}

TEST_F(EmulatorTest, CountsSectorsAndBankConflicts) {
  const struct {
    const char* body;
    int sectors, least_sectors, bank_conflicts;  // For one warp.
  } kCases[] = {
      {"Load<kInput>(p + t);", 4, 4, 0},
      {"Load<kInput>(p + t + 1);", 5, 4, 0},
      {"Load<kInput>(p);", 1, 1, 0},
      {"Store<kGlobal>(p + 8 * t, 0.f);", 32, 4, 0},
      {"LoadVector<kInput, 4, true>(p + 4 * t);", 16, 16, 0},
      {"LoadVector<kInput, 4, false>(p + 4 * t);", 64, 16, 0},
      {"if (t & 1) Load<kInput>(p); Load<kInput>(p + 32 + t);", 5, 5, 0},
      {"Load<kShared>(s + t); Load<kShared>(s + t / 4);", 0, 0, 0},
      {"Load<kShared>(s + 2 * t);", 0, 0, 1},
      {"Load<kShared>(s + 32 * t);", 0, 0, 31},
      {"Load<kShared>(s + 33 * t);", 0, 0, 0},
      {"LoadVector<kShared, 4, true>(s + 4 * t);", 0, 0, 0},
      {"LoadVector<kShared, 4, true>(s + 8 * t);", 0, 0, 4},
  };
  KernelSet kernels;
  for (const auto& test : kCases) AddKernel(kernels, test.body, 32);
  CudaRig rig(kernels);
  void* p = rig.Allocate(1024);
  int kernel = 0;
  for (const auto& test : kCases) {
    SCOPED_TRACE(test.body);
    emulator().StartCounting();
    ASSERT_OK(rig.Run({On(p, kernel++, 2)}));
    const KernelRun run = emulator().StopCounting().runs.at(0);
    EXPECT_EQ(run.sectors, 2 * test.sectors);
    EXPECT_EQ(run.least_sectors, 2 * test.least_sectors);
    EXPECT_EQ(run.bank_conflicts, 2 * test.bank_conflicts);
  }
}

}  // namespace
}  // namespace graft
