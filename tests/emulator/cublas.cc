// The functions of libcublas.so.13 that Graft calls, computed by OpenBLAS.

#include <cublas_v2.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <limits>

#include "graft/backends/shared_library.h"
#include "tests/emulator/machine.h"

// A type that cublas_api.h leaves incomplete.
struct cublasContext {
  CUstream stream = nullptr;
  void* workspace = nullptr;
};

namespace graft::emulator {
namespace {

// cuBLAS has no way to explain an error, so this prints it.
cublasStatus_t Call(absl::FunctionRef<CUresult(Machine&)> body) {
  const CUresult result = Machine::Call(Machine::Needs::kContext, body);
  if (result == CUDA_SUCCESS) return CUBLAS_STATUS_SUCCESS;
  std::fprintf(stderr, "emulated cuBLAS: %s\n", LatestExplanation().c_str());
  return result == CUDA_ERROR_INVALID_CONTEXT ? CUBLAS_STATUS_NOT_INITIALIZED
         : result == CUDA_ERROR_INVALID_VALUE ? CUBLAS_STATUS_INVALID_VALUE
                                              : CUBLAS_STATUS_EXECUTION_FAILED;
}

using FortranTrsm = void(const char* side, const char* uplo, const char* trans,
                         const char* diag, const int* m, const int* n,
                         const void* alpha, const void* a, const int* lda,
                         void* b, const int* ldb);

CUresult FindInBlas(const char* name, FortranTrsm*& function) {
  static const auto* const blas = new absl::StatusOr<SharedLibrary>(
      SharedLibrary::Open("libopenblas.so.0"));
  if (blas->ok() && (*blas)->Find(name, function).ok()) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_NOT_FOUND, "the emulator needs OpenBLAS");
}

template <typename T>
struct Trsm {
  int64_t order() const { return side == CUBLAS_SIDE_LEFT ? m : n; }

  CUresult Check() const {
    if (m < 0 || n < 0 || lda < std::max<int64_t>(order(), 1) ||
        ldb < std::max<int64_t>(m, 1) ||
        std::max({n, lda, ldb}) > std::numeric_limits<int>::max()) {
      return Fail(CUDA_ERROR_INVALID_VALUE, "a size of trsm is out of range");
    }
    // A cautious reading: cuBLAS documents no limit.
    if (batch && (*batch < 0 || *batch > 65'535)) {
      return Fail(CUDA_ERROR_INVALID_VALUE, "the batch is out of range");
    }
    return CUDA_SUCCESS;
  }

  static CUresult FindMatrix(GlobalMemory& memory, CUdeviceptr address,
                             int64_t rows, int64_t columns, int64_t stride,
                             char*& data) {
    if (address % alignof(T) != 0) {
      return Fail(CUDA_ERROR_MISALIGNED_ADDRESS, "a matrix is misaligned");
    }
    return memory.Find(address, ((columns - 1) * stride + rows) * sizeof(T),
                       data);
  }

  CUresult SolveOne(GlobalMemory& memory, CUdeviceptr a_address,
                    CUdeviceptr b_address) const {
    if (m == 0 || n == 0) return CUDA_SUCCESS;
    char* a_data = nullptr;
    char* b_data = nullptr;
    GRAFT_RETURN_IF_FAILED(
        FindMatrix(memory, a_address, order(), order(), lda, a_data));
    GRAFT_RETURN_IF_FAILED(FindMatrix(memory, b_address, m, n, ldb, b_data));
    const int sizes[] = {static_cast<int>(m), static_cast<int>(n),
                         static_cast<int>(lda), static_cast<int>(ldb)};
    blas(side == CUBLAS_SIDE_LEFT ? "L" : "R",
         uplo == CUBLAS_FILL_MODE_LOWER ? "L" : "U",
         trans == CUBLAS_OP_N   ? "N"
         : trans == CUBLAS_OP_T ? "T"
                                : "C",
         diag == CUBLAS_DIAG_UNIT ? "U" : "N", &sizes[0], &sizes[1], &alpha,
         a_data, &sizes[2], b_data, &sizes[3]);
    return CUDA_SUCCESS;
  }

  CUresult Solve(GlobalMemory& memory) const {
    const CUdeviceptr operands[] = {reinterpret_cast<CUdeviceptr>(a),
                                    reinterpret_cast<CUdeviceptr>(b)};
    if (!batch) return SolveOne(memory, operands[0], operands[1]);
    for (int64_t i = 0; i < *batch; ++i) {
      CUdeviceptr matrices[2] = {};
      for (int k = 0; k < 2; ++k) {
        char* pointer = nullptr;
        GRAFT_RETURN_IF_FAILED(memory.Find(operands[k] + i * sizeof(void*),
                                           sizeof(void*), pointer));
        std::memcpy(&matrices[k], pointer, sizeof(void*));
      }
      GRAFT_RETURN_IF_FAILED(SolveOne(memory, matrices[0], matrices[1]));
    }
    return CUDA_SUCCESS;
  }

  cublasSideMode_t side;
  cublasFillMode_t uplo;
  cublasOperation_t trans;
  cublasDiagType_t diag;
  int64_t m;
  int64_t n;
  T alpha;
  const void* a;  // With a batch, a and b are arrays of pointers.
  int64_t lda;
  const void* b;
  int64_t ldb;
  std::optional<int64_t> batch;
  FortranTrsm* blas = nullptr;
};

template <typename T>
cublasStatus_t Enqueue(cublasHandle_t handle, const char* blas_name,
                       Trsm<T> trsm) {
  return Call([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(trsm.Check());
    GRAFT_RETURN_IF_FAILED(FindInBlas(blas_name, trsm.blas));
    if (handle->workspace == nullptr) {
      GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids(
          "a call with no workspace, which may allocate,"));
    }
    return machine.Enqueue(
        handle->stream, [trsm, &machine] { return trsm.Solve(machine.memory); },
        &EmulatorCounts::blas_calls);
  });
}

}  // namespace
}  // namespace graft::emulator

using graft::emulator::Call;
using graft::emulator::Machine;

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

const char* cublasGetStatusName(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "CUBLAS_STATUS_INVALID_VALUE";
    default:
      return "CUBLAS_STATUS_EXECUTION_FAILED";
  }
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return Call([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("creating a handle"));
    *handle = new cublasContext;
    return CUDA_SUCCESS;
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return Call([](Machine& machine) {
    return machine.CheckNoCaptureForbids("destroying a handle");
  });
}

// As in cuBLAS, this discards the workspace.
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  *handle = {streamId, nullptr};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace,
                                  size_t workspaceSizeInBytes) {
  return Call([&](Machine& machine) {
    const auto address = reinterpret_cast<CUdeviceptr>(workspace);
    if (address % 256 != 0) {
      return graft::emulator::Fail(CUDA_ERROR_INVALID_VALUE,
                                   "the workspace is misaligned");
    }
    char* data = nullptr;
    GRAFT_RETURN_IF_FAILED(
        machine.memory.Find(address, workspaceSizeInBytes, data));
    handle->workspace = workspace;
    return CUDA_SUCCESS;
  });
}

#define GRAFT_DEFINE_TRSM(Letter, T, blas_name)                               \
  cublasStatus_t cublas##Letter##trsm_v2_64(                                  \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,    \
      cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,   \
      const T* alpha, const T* A, int64_t lda, T* B, int64_t ldb) {           \
    return graft::emulator::Enqueue<T>(                                       \
        handle, blas_name,                                                    \
        {side, uplo, trans, diag, m, n, *alpha, A, lda, B, ldb});             \
  }                                                                           \
  cublasStatus_t cublas##Letter##trsmBatched_64(                              \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,    \
      cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,   \
      const T* alpha, const T* const A[], int64_t lda, T* const B[],          \
      int64_t ldb, int64_t batchCount) {                                      \
    return graft::emulator::Enqueue<T>(                                       \
        handle, blas_name,                                                    \
        {side, uplo, trans, diag, m, n, *alpha, A, lda, B, ldb, batchCount}); \
  }

GRAFT_DEFINE_TRSM(S, float, "strsm_")
GRAFT_DEFINE_TRSM(D, double, "dtrsm_")
GRAFT_DEFINE_TRSM(C, cuComplex, "ctrsm_")
GRAFT_DEFINE_TRSM(Z, cuDoubleComplex, "ztrsm_")

// NOLINTEND(readability-identifier-naming)
