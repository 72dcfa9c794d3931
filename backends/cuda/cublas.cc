#include "graft/backends/cuda/cublas.h"

#include <cublas_v2.h>

#include <algorithm>
#include <variant>

#include "graft/ir/status.h"

namespace graft {
namespace {

// clang-format off
#define GRAFT_CUBLAS_FUNCTIONS(X)                                              \
  X(cublasCreate) X(cublasDestroy) X(cublasGetStatusName)                      \
  X(cublasSetStream) X(cublasSetWorkspace) X(cublasSetMathMode)                \
  X(cublasStrsm_64) X(cublasDtrsm_64) X(cublasCtrsm_64) X(cublasZtrsm_64)      \
  X(cublasStrsmBatched_64) X(cublasDtrsmBatched_64)                            \
  X(cublasCtrsmBatched_64) X(cublasZtrsmBatched_64)                            \
  X(cublasSgetrfBatched) X(cublasDgetrfBatched)                                \
  X(cublasCgetrfBatched) X(cublasZgetrfBatched)                                \
  X(cublasGemmStridedBatchedEx_64)
// clang-format on

struct Api {
  GRAFT_CUDA_FUNCTIONS(GRAFT_CUBLAS_FUNCTIONS)
};

// Those of one element type.
template <typename T>
struct Routines {
  template <typename A, typename B, typename... Count>
  using Trsm = cublasStatus_t (*)(cublasHandle_t, cublasSideMode_t,
                                  cublasFillMode_t, cublasOperation_t,
                                  cublasDiagType_t, int64_t, int64_t, const T*,
                                  A, int64_t, B, int64_t, Count...);

  T one;
  Trsm<const T*, T*> trsm;
  Trsm<const T* const*, T* const*, int64_t> trsm_batched;
  cublasStatus_t (*getrf_batched)(cublasHandle_t, int, T* const*, int, int*,
                                  int*, int);
};

cudaDataType DataTypeOf(ElementType element) {
  switch (element) {
    case ElementType::kF16:
      return CUDA_R_16F;
    case ElementType::kBF16:
      return CUDA_R_16BF;
    case ElementType::kF32:
      return CUDA_R_32F;
    case ElementType::kF64:
      return CUDA_R_64F;
    case ElementType::kC64:
      return CUDA_C_32F;
    default:
      return CUDA_C_64F;
  }
}

class Handle final : public Cublas {
 public:
  Handle(const std::shared_ptr<const Gpu>& gpu, const Api& cublas)
      : gpu_(gpu),
        cublas_(cublas),
        // NVIDIA's recommended sizes.
        workspace_bytes_(int64_t{gpu->capability() >= 90 ? 32 : 4} << 20) {}

  ~Handle() override {
    if (handle_ != nullptr) {
      gpu_->CleanUp([&] { cublas_.cublasDestroy(handle_); });
    }
  }

  absl::Status Start() {
    // With its own workspace cuBLAS would put allocations into graphs.
    GRAFT_ASSIGN_OR_RETURN(workspace_, gpu_->Allocate(workspace_bytes_));
    GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasCreate(&handle_)));
    // The default mode takes tensor cores for halves, and never TF32. With this
    // flag it also keeps partial sums in f32.
    return Check(cublas_.cublasSetMathMode(
        handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }

  absl::Status Enqueue(const Step& step, void** pointers,
                       CUstream stream) override {
    GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasSetStream(handle_, stream)));
    // Setting the stream discards the workspace.
    GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasSetWorkspace(
        handle_, workspace_.get(), workspace_bytes_)));
    if (const auto* solve = std::get_if<TrsmCall>(&step))
      return EnqueueFor(*solve, pointers);
    if (const auto* product = std::get_if<GemmCall>(&step))
      return Run(*product);
    return EnqueueFor(std::get<FactorCall>(step), pointers);
  }

 private:
  template <typename Call>
  absl::Status EnqueueFor(const Call& call, void** pointers) const {
    const Api& c = cublas_;
    switch (call.element) {
      case ElementType::kF32:
        return Run(
            call, pointers,
            Routines<float>{1.0F, c.cublasStrsm_64, c.cublasStrsmBatched_64,
                            c.cublasSgetrfBatched});
      case ElementType::kF64:
        return Run(
            call, pointers,
            Routines<double>{1.0, c.cublasDtrsm_64, c.cublasDtrsmBatched_64,
                             c.cublasDgetrfBatched});
      case ElementType::kC64:
        return Run(call, pointers,
                   Routines<cuComplex>{cuComplex{1, 0}, c.cublasCtrsm_64,
                                       c.cublasCtrsmBatched_64,
                                       c.cublasCgetrfBatched});
      default:
        return Run(call, pointers,
                   Routines<cuDoubleComplex>{
                       cuDoubleComplex{1, 0}, c.cublasZtrsm_64,
                       c.cublasZtrsmBatched_64, c.cublasZgetrfBatched});
    }
  }

  absl::Status Check(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
    return {status == CUBLAS_STATUS_ALLOC_FAILED
                ? absl::StatusCode::kResourceExhausted
                : absl::StatusCode::kInternal,
            absl::StrCat("cuBLAS failed with ",
                         cublas_.cublasGetStatusName(status))};
  }

  absl::Status Run(const GemmCall& call) const {
    // Complex, and so real as well, in the precision of the sums.
    static constexpr cuComplex kSingleOne = {1, 0};
    static constexpr cuDoubleComplex kDoubleOne = {1, 0};
    static constexpr cuDoubleComplex kZero = {0, 0};
    const bool is_double = RealPartOf(call.element) == ElementType::kF64;
    const void* one = &kSingleOne;
    if (is_double) one = &kDoubleOne;
    const ElementType result = call.ResultElement();
    const cudaDataType type = DataTypeOf(call.element);
    for (int64_t i = 0; i < call.batch; i += kMaxBatchInOneCall) {
      const auto first = [&](const GemmCall::Matrices& of) {
        return static_cast<const char*>(of.data) +
               i * of.stride * ByteWidth(call.element);
      };
      GRAFT_RETURN_IF_ERROR(Check(cublas_.cublasGemmStridedBatchedEx_64(
          handle_, call.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
          call.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, call.m, call.n, call.k,
          one, first(call.a), type, call.a.leading, call.a.stride,
          first(call.b), type, call.b.leading, call.b.stride, &kZero,
          static_cast<char*>(call.c) + i * call.m * call.n * ByteWidth(result),
          DataTypeOf(result), call.m, call.m * call.n,
          std::min(call.batch - i, kMaxBatchInOneCall),
          is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
          CUBLAS_GEMM_DEFAULT)));
    }
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status Run(const FactorCall& call, void** pointers,
                   const Routines<T>& r) const {
    const int n = static_cast<int>(call.n);
    for (int64_t i = 0; i < call.batch; i += kMaxBatchInOneCall) {
      GRAFT_RETURN_IF_ERROR(Check(r.getrf_batched(
          handle_, n, reinterpret_cast<T**>(pointers) + i, n, call.PivotsOf(i),
          call.info + i,
          static_cast<int>(std::min(call.batch - i, kMaxBatchInOneCall)))));
    }
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status Run(const TrsmCall& call, void** pointers,
                   const Routines<T>& r) const {
    constexpr cublasOperation_t kOperations[] = {CUBLAS_OP_N, CUBLAS_OP_T,
                                                 CUBLAS_OP_C};
    const auto trsm = [&](auto routine, auto a, auto b, auto... count) {
      return Check(routine(
          handle_, call.left_side ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
          call.lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
          kOperations[call.operation],
          call.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, call.m,
          call.n, &r.one, a, call.lda, b, call.ldb, count...));
    };
    if (pointers == nullptr) {
      for (int64_t i = 0; i < call.batch; ++i) {
        GRAFT_RETURN_IF_ERROR(
            trsm(r.trsm, static_cast<const T*>(call.a) + i * call.stride_a,
                 static_cast<T*>(call.b) + i * call.stride_b));
      }
      return absl::OkStatus();
    }
    T** const a = reinterpret_cast<T**>(pointers);
    T** const b = a + call.batch;
    for (int64_t i = 0; i < call.batch; i += kMaxBatchInOneCall) {
      GRAFT_RETURN_IF_ERROR(trsm(r.trsm_batched, a + i, b + i,
                                 std::min(call.batch - i, kMaxBatchInOneCall)));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const Gpu> gpu_;
  const Api& cublas_;
  int64_t workspace_bytes_;
  std::shared_ptr<void> workspace_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Create(
    const std::shared_ptr<const Gpu>& gpu) {
  GRAFT_ASSIGN_OR_RETURN(
      const Api* cublas,
      OpenOnce<Api>(
          absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR),
          absl::StrCat("cuBLAS from CUDA Toolkit ", CUDA_VERSION / 1000)));
  auto handle = std::make_unique<Handle>(gpu, *cublas);
  GRAFT_RETURN_IF_ERROR(handle->Start());
  return handle;
}

}  // namespace graft
