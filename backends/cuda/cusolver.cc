#include "graft/backends/cuda/cusolver.h"

#include <cusolverDn.h>

#include <algorithm>

#include "graft/backends/cuda/cublas.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// clang-format off
#define GRAFT_ROUTINES(X, T)                                                   \
  X(cusolverDn##T##potrf_bufferSize) X(cusolverDn##T##potrf)                   \
  X(cusolverDn##T##potrfBatched)                                               \
  X(cusolverDn##T##getrf_bufferSize) X(cusolverDn##T##getrf)
#define GRAFT_CUSOLVER_FUNCTIONS(X)                                            \
  X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnSetStream)              \
  GRAFT_ROUTINES(X, S) GRAFT_ROUTINES(X, D)                                    \
  GRAFT_ROUTINES(X, C) GRAFT_ROUTINES(X, Z)
// clang-format on
#define GRAFT_ARGUMENT(name) , api_.name

struct Api {
  GRAFT_CUDA_FUNCTIONS(GRAFT_CUSOLVER_FUNCTIONS)
};

absl::Status Check(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return absl::OkStatus();
  return {status == CUSOLVER_STATUS_ALLOC_FAILED
              ? absl::StatusCode::kResourceExhausted
              : absl::StatusCode::kInternal,
          absl::StrCat("cuSOLVER failed with status ", status)};
}

class Handle final : public Cusolver {
 public:
  Handle(const std::shared_ptr<const Gpu>& gpu, const Api& api)
      : gpu_(gpu), api_(api) {}

  ~Handle() override {
    if (handle_ != nullptr)
      gpu_->CleanUp([&] { api_.cusolverDnDestroy(handle_); });
  }

  absl::Status Start() { return Check(api_.cusolverDnCreate(&handle_)); }

  absl::Status Enqueue(const FactorCall& call, void** pointers,
                       CUstream stream) override {
    GRAFT_RETURN_IF_ERROR(Check(api_.cusolverDnSetStream(handle_, stream)));
    switch (call.element) {
      case ElementType::kF32:
        return Factor<float>(call, pointers,
                             stream GRAFT_ROUTINES(GRAFT_ARGUMENT, S));
      case ElementType::kF64:
        return Factor<double>(call, pointers,
                              stream GRAFT_ROUTINES(GRAFT_ARGUMENT, D));
      case ElementType::kC64:
        return Factor<cuComplex>(call, pointers,
                                 stream GRAFT_ROUTINES(GRAFT_ARGUMENT, C));
      default:
        return Factor<cuDoubleComplex>(
            call, pointers, stream GRAFT_ROUTINES(GRAFT_ARGUMENT, Z));
    }
  }

 private:
  absl::Status Reserve(int64_t bytes, CUstream stream) {
    if (bytes <= workspace_bytes_) return absl::OkStatus();
    // Earlier calls may still be using the workspace that this frees.
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(gpu_->driver(), cuStreamSynchronize, stream));
    GRAFT_ASSIGN_OR_RETURN(workspace_, gpu_->Allocate(bytes));
    workspace_bytes_ = bytes;
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status Factor(const FactorCall& call, void** pointers, CUstream stream,
                      auto potrf_size, auto potrf, auto potrf_batched,
                      auto getrf_size, auto getrf) {
    const int m = static_cast<int>(call.m);
    const int n = static_cast<int>(call.n);
    const cublasFillMode_t triangle = call.kind == FactorCall::kLowerCholesky
                                          ? CUBLAS_FILL_MODE_LOWER
                                          : CUBLAS_FILL_MODE_UPPER;
    if (pointers != nullptr) {
      for (int64_t i = 0; i < call.batch; i += kMaxBatchInOneCall) {
        GRAFT_RETURN_IF_ERROR(Check(potrf_batched(
            handle_, triangle, n, reinterpret_cast<T**>(pointers) + i, n,
            call.info + i,
            static_cast<int>(std::min(call.batch - i, kMaxBatchInOneCall)))));
      }
      return absl::OkStatus();
    }
    const bool is_lu = call.kind == FactorCall::kLu;
    T* a = static_cast<T*>(call.a);
    int size = 0;
    GRAFT_RETURN_IF_ERROR(
        Check(is_lu ? getrf_size(handle_, m, n, a, m, &size)
                    : potrf_size(handle_, triangle, n, a, n, &size)));
    GRAFT_RETURN_IF_ERROR(
        Reserve(std::max(size, 1) * int64_t{sizeof(T)}, stream));
    T* const work = static_cast<T*>(workspace_.get());
    for (int64_t i = 0; i < call.batch; ++i, a += call.m * call.n) {
      GRAFT_RETURN_IF_ERROR(Check(is_lu ? getrf(handle_, m, n, a, m, work,
                                                call.PivotsOf(i), call.info + i)
                                        : potrf(handle_, triangle, n, a, n,
                                                work, size, call.info + i)));
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const Gpu> gpu_;
  const Api& api_;
  std::shared_ptr<void> workspace_;
  int64_t workspace_bytes_ = 0;
  cusolverDnHandle_t handle_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cusolver>> Cusolver::Create(
    const std::shared_ptr<const Gpu>& gpu) {
  GRAFT_ASSIGN_OR_RETURN(
      const Api* api,
      OpenOnce<Api>(
          absl::StrCat("libcusolver.so.", CUSOLVER_VER_MAJOR),
          absl::StrCat("cuSOLVER from CUDA Toolkit ", CUDA_VERSION / 1000)));
  auto handle = std::make_unique<Handle>(gpu, *api);
  GRAFT_RETURN_IF_ERROR(handle->Start());
  return handle;
}

}  // namespace graft
