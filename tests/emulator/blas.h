// What the stand-ins for cuBLAS and cuSOLVER share. OpenBLAS does their sums.

#ifndef GRAFT_TESTS_EMULATOR_BLAS_H_
#define GRAFT_TESTS_EMULATOR_BLAS_H_

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <optional>

#include "graft/backends/shared_library.h"
#include "tests/emulator/machine.h"

namespace graft::emulator {

// Neither library has a way to explain an error, so this prints it.
inline CUresult CallAndExplain(absl::FunctionRef<CUresult(Machine&)> body) {
  const CUresult result = Machine::Call(Machine::Needs::kContext, body);
  if (result != CUDA_SUCCESS)
    std::fprintf(stderr, "emulated library: %s\n", LatestExplanation().c_str());
  return result;
}

template <typename Function>
CUresult FindInBlas(const char* name, Function*& function) {
  static const auto* const blas = new absl::StatusOr<SharedLibrary>(
      SharedLibrary::Open("libopenblas.so.0"));
  if (blas->ok() && (*blas)->Find(name, function).ok()) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_NOT_FOUND, "the emulator needs OpenBLAS");
}

// A cautious reading: the libraries document no limit.
inline CUresult CheckBatch(std::optional<int64_t> batch) {
  if (!batch || (*batch >= 0 && *batch <= 65'535)) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_INVALID_VALUE, "the batch is out of range");
}

// The host's view of a column-major matrix in device memory.
template <typename T>
CUresult FindMatrix(GlobalMemory& memory, const void* pointer, int64_t rows,
                    int64_t columns, int64_t stride, T*& data) {
  if (rows == 0 || columns == 0) return CUDA_SUCCESS;
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  if (address % alignof(T) != 0) {
    return Fail(CUDA_ERROR_MISALIGNED_ADDRESS, "a matrix is misaligned");
  }
  char* bytes = nullptr;
  GRAFT_RETURN_IF_FAILED(
      memory.Find(address, ((columns - 1) * stride + rows) * sizeof(T), bytes));
  data = reinterpret_cast<T*>(bytes);
  return CUDA_SUCCESS;
}

// Entry i of an array of pointers in device memory.
inline CUresult FindPointer(GlobalMemory& memory, const void* array, int64_t i,
                            const void*& pointer) {
  char* entry = nullptr;
  GRAFT_RETURN_IF_FAILED(
      memory.Find(reinterpret_cast<CUdeviceptr>(array) + i * sizeof(void*),
                  sizeof(void*), entry));
  std::memcpy(&pointer, entry, sizeof(void*));
  return CUDA_SUCCESS;
}

// A potrf, if it has a triangle, and otherwise a getrf.
template <typename T>
struct Factorization {
  CUresult FactorOne(GlobalMemory& memory, const void* matrix,
                     int64_t i) const {
    const int steps = std::min(m, n);
    T* data = nullptr;
    int* outcome = nullptr;
    GRAFT_RETURN_IF_FAILED(FindMatrix(memory, matrix, m, n, lda, data));
    GRAFT_RETURN_IF_FAILED(FindMatrix(memory, info + i, 1, 1, 1, outcome));
    if (triangle == nullptr) {
      int* swaps = nullptr;
      void (*getrf)(const int*, const int*, T*, const int*, int*, int*) =
          nullptr;
      GRAFT_RETURN_IF_FAILED(
          FindMatrix(memory, pivots + i * steps, steps, 1, 1, swaps));
      GRAFT_RETURN_IF_FAILED(FindInBlas(routine, getrf));
      getrf(&m, &n, data, &lda, swaps, outcome);
      return CUDA_SUCCESS;
    }
    void (*potrf)(const char*, const int*, T*, const int*, int*) = nullptr;
    GRAFT_RETURN_IF_FAILED(FindInBlas(routine, potrf));
    potrf(triangle, &n, data, &lda, outcome);
    // The batched routine works in the other triangle.
    if (batch && n > 1)
      std::memset(&data[*triangle == 'L' ? lda : 1], 0xFF, sizeof(T));
    return CUDA_SUCCESS;
  }

  CUresult Run(GlobalMemory& memory) const {
    T* scratch = nullptr;
    GRAFT_RETURN_IF_FAILED(
        FindMatrix(memory, workspace, workspace_size, 1, 1, scratch));
    if (!batch) return FactorOne(memory, a, 0);
    for (int64_t i = 0; i < *batch; ++i) {
      const void* matrix = nullptr;
      GRAFT_RETURN_IF_FAILED(FindPointer(memory, a, i, matrix));
      GRAFT_RETURN_IF_FAILED(FactorOne(memory, matrix, i));
    }
    return CUDA_SUCCESS;
  }

  CUresult Enqueue(Machine& machine, CUstream stream) const {
    if (m < 0 || n < 0 || lda < std::max(m, 1))
      return Fail(CUDA_ERROR_INVALID_VALUE,
                  "a size of a factorisation is out of range");
    GRAFT_RETURN_IF_FAILED(CheckBatch(batch));
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("a factorisation"));
    return machine.Enqueue(
        stream, [call = *this, &machine] { return call.Run(machine.memory); },
        &EmulatorCounts::blas_calls);
  }

  const char* routine;
  const char* triangle;
  int m;
  int n;
  const void* a;  // With a batch, an array of pointers.
  int lda;
  int* pivots;
  int* info;
  std::optional<int64_t> batch = std::nullopt;
  const void* workspace = nullptr;
  int workspace_size = 0;
};

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_BLAS_H_
