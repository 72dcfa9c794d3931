#include "graft/backends/cuda/trsm.h"

#include <cublas_v2.h>

#include <algorithm>

#include "graft/backends/cuda/kernels.h"
#include "graft/backends/cuda/prelude.h"
#include "graft/backends/prelude.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// cuBLAS documents no limit, but a grid's y and z axes have this one.
constexpr int64_t kMaxBatchInOneCall = 65'535;

constexpr int kPointerThreads = 256;
// Building the pointers on the device needs no host memory and no wait.
constexpr absl::string_view kPointerKernel = R"(
GRAFT_KERNEL(256) point_to_matrices(i64* pointers, i64 count, i64 a, i64 a_step, i64 b, i64 b_step) {
  const i64 i = i64(BlockId()) * 256 + ThreadId();
  if (i >= count) return;
  Store<kGlobal>(pointers + i, a + i * a_step);
  Store<kGlobal>(pointers + count + i, b + i * b_step);
})";

// clang-format off
#define GRAFT_CUBLAS_FUNCTIONS(X)                                              \
  X(cublasCreate) X(cublasDestroy) X(cublasGetStatusName)                      \
  X(cublasSetStream) X(cublasSetWorkspace)                                     \
  X(cublasStrsm_64) X(cublasDtrsm_64) X(cublasCtrsm_64) X(cublasZtrsm_64)      \
  X(cublasStrsmBatched_64) X(cublasDtrsmBatched_64)                            \
  X(cublasCtrsmBatched_64) X(cublasZtrsmBatched_64)
// clang-format on

struct Cublas {
  GRAFT_CUDA_FUNCTIONS(GRAFT_CUBLAS_FUNCTIONS)
};

// The batched routine is made for many small matrices. A large one fills the
// GPU by itself.
bool SolvesOneByOne(const TrsmCall& call) {
  const int64_t order = call.left_side ? call.m : call.n;
  return call.batch == 1 || (call.batch <= 8 && order >= 256);
}

// The handle keeps its default maths mode, which never computes in TF32.
class CublasTrsm final : public CudaTrsm {
 public:
  CublasTrsm(const std::shared_ptr<const Gpu>& gpu, const Cublas& cublas)
      : gpu_(gpu),
        cublas_(cublas),
        pointer_kernel_(gpu),
        // NVIDIA's recommended sizes.
        workspace_bytes_(int64_t{gpu->capability() >= 90 ? 32 : 4} << 20) {}

  ~CublasTrsm() override {
    if (handle_ != nullptr) {
      gpu_->CleanUp([&] { cublas_.cublasDestroy(handle_); });
    }
  }

  absl::Status Start() {
    // With its own workspace cuBLAS would put allocations into graphs.
    GRAFT_ASSIGN_OR_RETURN(workspace_, gpu_->Allocate(workspace_bytes_));
    return Check(cublas_.cublasCreate(&handle_));
  }

  absl::Status EnqueuePointers(const TrsmCall& call, void** pointers,
                               CUstream stream) override {
    if (SolvesOneByOne(call)) return absl::OkStatus();
    if (!pointer_kernel_.loaded()) {
      GRAFT_RETURN_IF_ERROR(
          pointer_kernel_.Load(AddPrelude(CudaPrelude(), kPointerKernel),
                               {{"point_to_matrices", kPointerThreads}}));
    }
    const int64_t width = ByteWidth(call.element);
    return pointer_kernel_.Enqueue(
        {.blocks = (call.batch + kPointerThreads - 1) / kPointerThreads,
         .buffers = {pointers},
         .sizes = {call.batch, reinterpret_cast<int64_t>(call.a),
                   call.stride_a * width, reinterpret_cast<int64_t>(call.b),
                   call.stride_b * width}},
        stream);
  }

  absl::Status EnqueueSolve(const TrsmCall& call, void** pointers,
                            CUstream stream) override {
    GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasSetStream(handle_, stream)));
    // Setting the stream discards the workspace.
    GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasSetWorkspace(
        handle_, workspace_.get(), workspace_bytes_)));
    switch (call.element) {
      case ElementType::kF32:
        return Solve(call, pointers, 1.0F, cublas_.cublasStrsm_64,
                     cublas_.cublasStrsmBatched_64);
      case ElementType::kF64:
        return Solve(call, pointers, 1.0, cublas_.cublasDtrsm_64,
                     cublas_.cublasDtrsmBatched_64);
      case ElementType::kC64:
        return Solve(call, pointers, cuComplex{1, 0}, cublas_.cublasCtrsm_64,
                     cublas_.cublasCtrsmBatched_64);
      case ElementType::kC128:
        return Solve(call, pointers, cuDoubleComplex{1, 0},
                     cublas_.cublasZtrsm_64, cublas_.cublasZtrsmBatched_64);
      default:
        return Internal("cuBLAS has no trsm for ", NameOf(call.element));
    }
  }

 private:
  absl::Status Check(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
    return {status == CUBLAS_STATUS_ALLOC_FAILED
                ? absl::StatusCode::kResourceExhausted
                : absl::StatusCode::kInternal,
            absl::StrCat("cuBLAS failed with ",
                         cublas_.cublasGetStatusName(status))};
  }

  template <typename T, typename Single, typename Batched>
  absl::Status Solve(const TrsmCall& call, void** pointers, T one,
                     Single single, Batched batched) const {
    constexpr cublasOperation_t kOperations[] = {CUBLAS_OP_N, CUBLAS_OP_T,
                                                 CUBLAS_OP_C};
    const auto trsm = [&](auto routine, auto a, auto b, auto... count) {
      return Check(routine(
          handle_, call.left_side ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
          call.lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
          kOperations[call.operation],
          call.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, call.m,
          call.n, &one, a, call.lda, b, call.ldb, count...));
    };
    if (SolvesOneByOne(call)) {
      for (int64_t i = 0; i < call.batch; ++i) {
        GRAFT_RETURN_IF_ERROR(
            trsm(single, static_cast<const T*>(call.a) + i * call.stride_a,
                 static_cast<T*>(call.b) + i * call.stride_b));
      }
      return absl::OkStatus();
    }
    T** const a = reinterpret_cast<T**>(pointers);
    T** const b = a + call.batch;
    for (int64_t i = 0; i < call.batch; i += kMaxBatchInOneCall) {
      GRAFT_RETURN_IF_ERROR(trsm(batched, a + i, b + i,
                                 std::min(call.batch - i, kMaxBatchInOneCall)));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const Gpu> gpu_;
  const Cublas& cublas_;
  CudaKernels pointer_kernel_;
  int64_t workspace_bytes_;
  std::shared_ptr<void> workspace_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CudaTrsm>> CudaTrsm::Create(
    const std::shared_ptr<const Gpu>& gpu) {
  GRAFT_ASSIGN_OR_RETURN(
      const Cublas* cublas,
      OpenOnce<Cublas>(
          absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR),
          absl::StrCat("cuBLAS from CUDA Toolkit ", CUDA_VERSION / 1000)));
  auto trsm = std::make_unique<CublasTrsm>(gpu, *cublas);
  GRAFT_RETURN_IF_ERROR(trsm->Start());
  return trsm;
}

int64_t CudaTrsm::PointerCount(const TrsmCall& call) {
  return SolvesOneByOne(call) ? 0 : 2 * call.batch;
}

}  // namespace graft
