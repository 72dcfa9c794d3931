// The functions of libcublas.so.13 that Graft calls, computed by OpenBLAS.

#include <cublas_v2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "graft/ir/half.h"
#include "tests/emulator/blas.h"

// A type that cublas_api.h leaves incomplete.
struct cublasContext {
  CUstream stream = nullptr;
  void* workspace = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace graft::emulator {
namespace {

cublasStatus_t Call(absl::FunctionRef<CUresult(Machine&)> body) {
  const CUresult result = CallAndExplain(body);
  if (result == CUDA_SUCCESS) return CUBLAS_STATUS_SUCCESS;
  return result == CUDA_ERROR_INVALID_CONTEXT ? CUBLAS_STATUS_NOT_INITIALIZED
         : result == CUDA_ERROR_INVALID_VALUE ? CUBLAS_STATUS_INVALID_VALUE
                                              : CUBLAS_STATUS_EXECUTION_FAILED;
}

using FortranTrsm = void(const char* side, const char* uplo, const char* trans,
                         const char* diag, const int* m, const int* n,
                         const void* alpha, const void* a, const int* lda,
                         void* b, const int* ldb);

using FortranGemm = void(const char* transa, const char* transb, const int* m,
                         const int* n, const int* k, const void* alpha,
                         const void* a, const int* lda, const void* b,
                         const int* ldb, const void* beta, void* c,
                         const int* ldc);

const char* LetterOf(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? "N" : operation == CUBLAS_OP_T ? "T" : "C";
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
    return CheckBatch(batch);
  }

  CUresult SolveOne(GlobalMemory& memory, const void* a_address,
                    const void* b_address) const {
    if (m == 0 || n == 0) return CUDA_SUCCESS;
    T* a_data = nullptr;
    T* b_data = nullptr;
    GRAFT_RETURN_IF_FAILED(
        FindMatrix(memory, a_address, order(), order(), lda, a_data));
    GRAFT_RETURN_IF_FAILED(FindMatrix(memory, b_address, m, n, ldb, b_data));
    const int sizes[] = {static_cast<int>(m), static_cast<int>(n),
                         static_cast<int>(lda), static_cast<int>(ldb)};
    blas(side == CUBLAS_SIDE_LEFT ? "L" : "R",
         uplo == CUBLAS_FILL_MODE_LOWER ? "L" : "U", LetterOf(trans),
         diag == CUBLAS_DIAG_UNIT ? "U" : "N", &sizes[0], &sizes[1], &alpha,
         a_data, &sizes[2], b_data, &sizes[3]);
    return CUDA_SUCCESS;
  }

  CUresult Run(GlobalMemory& memory) const {
    if (!batch) return SolveOne(memory, a, b);
    for (int64_t i = 0; i < *batch; ++i) {
      const void* matrices[2] = {};
      GRAFT_RETURN_IF_FAILED(FindPointer(memory, a, i, matrices[0]));
      GRAFT_RETURN_IF_FAILED(FindPointer(memory, b, i, matrices[1]));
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

// One operand of a gemm, whose rows and columns are those after its operation.
struct GemmOperand {
  int64_t stored_rows() const {
    return operation == CUBLAS_OP_N ? rows : columns;
  }
  int64_t stored_columns() const {
    return operation == CUBLAS_OP_N ? columns : rows;
  }

  cublasOperation_t operation;
  int64_t rows;
  int64_t columns;
  const void* data;
  int64_t leading;
  int64_t stride;
};

template <typename T>
struct Gemm {
  CUresult Check() const {
    for (const GemmOperand& x : operands) {
      if (x.rows < 0 || x.columns < 0 ||
          x.leading < std::max<int64_t>(x.stored_rows(), 1) ||
          std::max(x.leading, x.stored_columns()) >
              std::numeric_limits<int>::max())
        return Fail(CUDA_ERROR_INVALID_VALUE, "a size of gemm is out of range");
    }
    return CheckBatch(batch);
  }

  CUresult Run(GlobalMemory& memory) const {
    const int m = static_cast<int>(operands[2].rows);
    const int n = static_cast<int>(operands[2].columns);
    const int k = static_cast<int>(operands[0].columns);
    for (int64_t i = 0; i < batch; ++i) {
      T* data[3] = {};
      int leading[3] = {};
      for (int j = 0; j < 3; ++j) {
        const GemmOperand& x = operands[j];
        leading[j] = static_cast<int>(x.leading);
        GRAFT_RETURN_IF_FAILED(FindMatrix(
            memory, static_cast<const T*>(x.data) + i * x.stride,
            x.stored_rows(), x.stored_columns(), x.leading, data[j]));
      }
      blas(LetterOf(operands[0].operation), LetterOf(operands[1].operation), &m,
           &n, &k, &alpha, data[0], &leading[0], data[1], &leading[1], &beta,
           data[2], &leading[2]);
    }
    return CUDA_SUCCESS;
  }

  std::array<GemmOperand, 3> operands;
  T alpha;
  T beta;
  int64_t batch;
  FortranGemm* blas = nullptr;
};

// Halves are multiplied and summed in f32. Only for an alpha of 1, and a beta
// of 0.
struct HalfGemm {
  CUresult Check() const { return call.Check(); }

  CUresult Widen(GlobalMemory& memory, const GemmOperand& x, int64_t i,
                 std::vector<float>& wide) const {
    uint16_t* data = nullptr;
    GRAFT_RETURN_IF_FAILED(
        FindMatrix(memory, static_cast<const uint16_t*>(x.data) + i * x.stride,
                   x.stored_rows(), x.stored_columns(), x.leading, data));
    const bool is_plain = x.operation == CUBLAS_OP_N;
    for (int64_t j = 0; j < x.rows * x.columns; ++j) {
      const int64_t row = j % x.rows;
      const int64_t column = j / x.rows;
      wide.push_back(static_cast<float>(
          HalfToDouble(half, data[is_plain ? row + column * x.leading
                                           : column + row * x.leading])));
    }
    return CUDA_SUCCESS;
  }

  // As if cuBLAS had split each sum as finely as it may, with `narrow_sums`.
  float Sum(const std::vector<float>& a, const std::vector<float>& b,
            int64_t row, int64_t column) const {
    const int64_t terms = call.operands[0].columns;
    float sum = 0;
    for (int64_t k = 0; k < terms; ++k) {
      sum += a[row + k * call.operands[0].rows] * b[k + column * terms];
      if (narrow_sums)
        sum = static_cast<float>(HalfToDouble(half, HalfFromDouble(half, sum)));
    }
    return sum;
  }

  template <typename Result>
  CUresult RunAs(GlobalMemory& memory) const {
    const GemmOperand& c = call.operands[2];
    for (int64_t i = 0; i < call.batch; ++i) {
      std::vector<float> a;
      std::vector<float> b;
      Result* data = nullptr;
      GRAFT_RETURN_IF_FAILED(Widen(memory, call.operands[0], i, a));
      GRAFT_RETURN_IF_FAILED(Widen(memory, call.operands[1], i, b));
      GRAFT_RETURN_IF_FAILED(
          FindMatrix(memory, static_cast<const Result*>(c.data) + i * c.stride,
                     c.rows, c.columns, c.leading, data));
      for (int64_t j = 0; j < c.rows * c.columns; ++j) {
        const float sum = Sum(a, b, j % c.rows, j / c.rows);
        data[j % c.rows + j / c.rows * c.leading] =
            static_cast<Result>(widens ? sum : HalfFromDouble(half, sum));
      }
    }
    return CUDA_SUCCESS;
  }

  CUresult Run(GlobalMemory& memory) const {
    if (call.alpha != 1 || call.beta != 0)
      return Fail(CUDA_ERROR_INVALID_VALUE, "halves are not scaled");
    return widens ? RunAs<float>(memory) : RunAs<uint16_t>(memory);
  }

  Gemm<float> call;
  ElementType half;
  bool widens;
  bool narrow_sums;
  FortranGemm* blas = nullptr;  // Enqueue finds one for every routine.
};

template <typename Routine>
cublasStatus_t Enqueue(cublasHandle_t handle, const char* blas_name,
                       Routine call) {
  return Call([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(call.Check());
    GRAFT_RETURN_IF_FAILED(FindInBlas(blas_name, call.blas));
    if (handle->workspace == nullptr) {
      GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids(
          "a call with no workspace, which may allocate,"));
    }
    return machine.Enqueue(
        handle->stream, [call, &machine] { return call.Run(machine.memory); },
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
  *handle = {streamId, nullptr, handle->math};
  return CUBLAS_STATUS_SUCCESS;
}

// The modes that give up precision are not emulated.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  if ((mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) != 0)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  handle->math = mode;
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

#define GRAFT_DEFINE_ROUTINES(Letter, T, letter)                              \
  cublasStatus_t cublas##Letter##trsm_v2_64(                                  \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,    \
      cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,   \
      const T* alpha, const T* A, int64_t lda, T* B, int64_t ldb) {           \
    return graft::emulator::Enqueue<graft::emulator::Trsm<T>>(                \
        handle, letter "trsm_",                                               \
        {side, uplo, trans, diag, m, n, *alpha, A, lda, B, ldb});             \
  }                                                                           \
  cublasStatus_t cublas##Letter##trsmBatched_64(                              \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,    \
      cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,   \
      const T* alpha, const T* const A[], int64_t lda, T* const B[],          \
      int64_t ldb, int64_t batchCount) {                                      \
    return graft::emulator::Enqueue<graft::emulator::Trsm<T>>(                \
        handle, letter "trsm_",                                               \
        {side, uplo, trans, diag, m, n, *alpha, A, lda, B, ldb, batchCount}); \
  }                                                                           \
  cublasStatus_t cublas##Letter##getrfBatched(cublasHandle_t handle, int n,   \
                                              T* const A[], int lda, int* P,  \
                                              int* info, int batchSize) {     \
    const graft::emulator::Factorization<T> call = {                          \
        letter "getrf_", nullptr, n, n, A, lda, P, info, batchSize};          \
    return Call([&](Machine& machine) {                                       \
      return call.Enqueue(machine, handle->stream);                           \
    });                                                                       \
  }

GRAFT_DEFINE_ROUTINES(S, float, "s")
GRAFT_DEFINE_ROUTINES(D, double, "d")
GRAFT_DEFINE_ROUTINES(C, cuComplex, "c")
GRAFT_DEFINE_ROUTINES(Z, cuDoubleComplex, "z")

// Only in the precision of the operands, or in f32 for halves.
cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
    int64_t m, int64_t n, int64_t k, const void* alpha, const void* A,
    cudaDataType Atype, int64_t lda, long long strideA, const void* B,
    cudaDataType Btype, int64_t ldb, long long strideB, const void* beta,
    void* C, cudaDataType Ctype, int64_t ldc, long long strideC,
    int64_t batchCount, cublasComputeType_t computeType,
    cublasGemmAlgo_t /*algo*/) {
  const auto gemm = [&]<typename T>(T) {
    return graft::emulator::Gemm<T>{{{{transa, m, k, A, lda, strideA},
                                      {transb, k, n, B, ldb, strideB},
                                      {CUBLAS_OP_N, m, n, C, ldc, strideC}}},
                                    *static_cast<const T*>(alpha),
                                    *static_cast<const T*>(beta),
                                    batchCount};
  };
  if (Atype == CUDA_R_16F || Atype == CUDA_R_16BF) {
    const bool widens = Ctype == CUDA_R_32F;
    if (Btype != Atype || (Ctype != Atype && !widens) ||
        computeType != CUBLAS_COMPUTE_32F)
      return CUBLAS_STATUS_NOT_SUPPORTED;
    using enum graft::ElementType;
    return graft::emulator::Enqueue<graft::emulator::HalfGemm>(
        handle, "sgemm_",
        {gemm(float{}), Atype == CUDA_R_16F ? kF16 : kBF16, widens,
         !widens && handle->math == CUBLAS_DEFAULT_MATH});
  }
  const auto enqueue = [&](auto zero, const char* name,
                           cublasComputeType_t precision) {
    if (Atype != Ctype || Btype != Ctype || computeType != precision)
      return CUBLAS_STATUS_NOT_SUPPORTED;
    return graft::emulator::Enqueue(handle, name, gemm(zero));
  };
  switch (Ctype) {
    case CUDA_R_32F:
      return enqueue(float{}, "sgemm_", CUBLAS_COMPUTE_32F);
    case CUDA_R_64F:
      return enqueue(double{}, "dgemm_", CUBLAS_COMPUTE_64F);
    case CUDA_C_32F:
      return enqueue(cuComplex{}, "cgemm_", CUBLAS_COMPUTE_32F);
    case CUDA_C_64F:
      return enqueue(cuDoubleComplex{}, "zgemm_", CUBLAS_COMPUTE_64F);
    default:
      return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

// NOLINTEND(readability-identifier-naming)
