#include "graft/backends/cuda/library_calls.h"

#include <limits>
#include <variant>
#include <vector>

#include "graft/backends/cuda/cublas.h"
#include "graft/backends/cuda/cusolver.h"
#include "graft/backends/cuda/library_kernels.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// The batched routines are made for many small matrices. A large one fills the
// GPU by itself.
bool IsBatched(int64_t batch, int64_t order) {
  return batch > 8 || (batch > 1 && order < 256);
}

int64_t AsSize(const void* address) {
  return reinterpret_cast<int64_t>(address);
}

}  // namespace

CudaLibraries::CudaLibraries(const std::shared_ptr<const Gpu>& gpu,
                             const CudaKernels& kernels)
    : gpu_(gpu), kernels_(kernels) {}

CudaLibraries::~CudaLibraries() = default;

int64_t CudaLibraries::PointerCount(const Step& step) {
  if (const auto* call = std::get_if<TrsmCall>(&step))
    return IsBatched(call->batch, call->left_side ? call->m : call->n)
               ? 2 * call->batch
               : 0;
  // There is no batched LU of oblong matrices.
  const auto* call = std::get_if<FactorCall>(&step);
  return call != nullptr && call->m == call->n &&
                 IsBatched(call->batch, call->n)
             ? call->batch
             : 0;
}

// Neither library promises that a factorisation may be captured.
bool CudaLibraries::CanCapture(const Step& step) {
  return !std::holds_alternative<FactorCall>(step);
}

absl::Status CudaLibraries::EnqueuePointers(const Step& step, void** pointers,
                                            CUstream stream) {
  const int64_t count = PointerCount(step);
  if (count == 0) return absl::OkStatus();
  std::vector<int64_t> sizes;
  if (const auto* solve = std::get_if<TrsmCall>(&step)) {
    const int64_t width = ByteWidth(solve->element);
    sizes = {count,
             solve->batch,
             AsSize(solve->a),
             solve->stride_a * width,
             AsSize(solve->b),
             solve->stride_b * width};
  } else {
    const auto& call = std::get<FactorCall>(step);
    sizes = {count, call.batch, AsSize(call.a), call.MatrixBytes(), 0, 0};
  }
  return EnqueueKernel("point_to_matrices", {pointers}, sizes, stream);
}

absl::Status CudaLibraries::EnqueueKernel(absl::string_view name,
                                          const std::vector<void*>& buffers,
                                          const std::vector<int64_t>& sizes,
                                          CUstream stream) const {
  GRAFT_ASSIGN_OR_RETURN(const int kernel, kernels_.Find(name));
  const int64_t blocks =
      (sizes[0] + kLibraryKernelThreads - 1) / kLibraryKernelThreads;
  return kernels_.Enqueue(
      {.kernel = kernel, .blocks = blocks, .buffers = buffers, .sizes = sizes},
      stream);
}

absl::Status CudaLibraries::FinishCholesky(const FactorCall& call,
                                           CUstream stream) const {
  const bool is_single = RealPartOf(call.element) == ElementType::kF32;
  const int64_t width = ByteWidth(call.element) / 4;
  const int64_t columns = call.batch * call.n;
  GRAFT_RETURN_IF_ERROR(
      EnqueueKernel("check_diagonals", {call.a, call.info},
                    {columns, call.n, width, is_single ? 0 : 1,
                     is_single ? 0x7f800000 : 0x7ff00000},
                    stream));
  return EnqueueKernel("finish_cholesky", {call.a, call.info},
                       {columns * call.n * width, call.n, width,
                        call.kind == FactorCall::kLowerCholesky ? 1 : -1},
                       stream);
}

absl::Status CudaLibraries::Enqueue(const Step& step, void** pointers,
                                    CUstream stream) {
  if (PointerCount(step) == 0) pointers = nullptr;
  // Given no terms, cuBLAS has been known to leave the result unwritten.
  if (const auto* product = std::get_if<GemmCall>(&step);
      product != nullptr && product->k == 0) {
    const int64_t words = product->batch * product->m * product->n *
                          ByteWidth(product->ResultElement()) / 2;
    return EnqueueKernel("clear_product", {product->c}, {words}, stream);
  }
  const auto* factor = std::get_if<FactorCall>(&step);
  if (factor != nullptr &&
      factor->m * factor->n > std::numeric_limits<int>::max()) {
    return Invalid(
        "a matrix of ", factor->m, " by ", factor->n,
        " is too large to factor in cuSOLVER, whose sizes have 32 bits");
  }
  if (factor != nullptr &&
      (factor->kind != FactorCall::kLu || pointers == nullptr)) {
    if (cusolver_ == nullptr) {
      GRAFT_ASSIGN_OR_RETURN(cusolver_, Cusolver::Create(gpu_));
    }
    GRAFT_RETURN_IF_ERROR(cusolver_->Enqueue(*factor, pointers, stream));
    return factor->kind == FactorCall::kLu ? absl::OkStatus()
                                           : FinishCholesky(*factor, stream);
  }
  if (cublas_ == nullptr) {
    GRAFT_ASSIGN_OR_RETURN(cublas_, Cublas::Create(gpu_));
  }
  return cublas_->Enqueue(step, pointers, stream);
}

}  // namespace graft
