// The functions of libcusolver.so.12 that Graft calls, computed by OpenBLAS.

#include <cusolverDn.h>

#include "tests/emulator/blas.h"

// A type that cusolverDn.h leaves incomplete.
struct cusolverDnContext {
  CUstream stream = nullptr;
};

namespace graft::emulator {
namespace {

cusolverStatus_t Call(absl::FunctionRef<CUresult(Machine&)> body) {
  return CallAndExplain(body) == CUDA_SUCCESS
             ? CUSOLVER_STATUS_SUCCESS
             : CUSOLVER_STATUS_EXECUTION_FAILED;
}

template <typename T>
cusolverStatus_t Enqueue(cusolverDnHandle_t handle,
                         const Factorization<T>& call) {
  return Call(
      [&](Machine& machine) { return call.Enqueue(machine, handle->stream); });
}

const char* LetterOf(cublasFillMode_t uplo) {
  return uplo == CUBLAS_FILL_MODE_LOWER ? "L" : "U";
}

// The workspace is only checked to be there.
cusolverStatus_t AskForWorkspace(int n, int* size) {
  *size = n * n;
  return CUSOLVER_STATUS_SUCCESS;
}

}  // namespace
}  // namespace graft::emulator

using graft::emulator::AskForWorkspace;
using graft::emulator::Call;
using graft::emulator::Enqueue;
using graft::emulator::LetterOf;
using graft::emulator::Machine;

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return Call([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("creating a handle"));
    *handle = new cusolverDnContext;
    return CUDA_SUCCESS;
  });
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return Call([](Machine&) { return CUDA_SUCCESS; });
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle,
                                     cudaStream_t streamId) {
  handle->stream = streamId;
  return CUSOLVER_STATUS_SUCCESS;
}

#define GRAFT_DEFINE_ROUTINES(Letter, T, letter)                               \
  cusolverStatus_t cusolverDn##Letter##potrf_bufferSize(                       \
      cusolverDnHandle_t, cublasFillMode_t, int n, T*, int, int* Lwork) {      \
    return AskForWorkspace(n, Lwork);                                          \
  }                                                                            \
  cusolverStatus_t cusolverDn##Letter##getrf_bufferSize(                       \
      cusolverDnHandle_t, int, int n, T*, int, int* Lwork) {                   \
    return AskForWorkspace(n, Lwork);                                          \
  }                                                                            \
  cusolverStatus_t cusolverDn##Letter##potrf(                                  \
      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T* A, int lda,  \
      T* Workspace, int Lwork, int* devInfo) {                                 \
    return Enqueue<T>(handle,                                                  \
                      {letter "potrf_", LetterOf(uplo), n, n, A, lda, nullptr, \
                       devInfo, std::nullopt, Workspace, Lwork});              \
  }                                                                            \
  cusolverStatus_t cusolverDn##Letter##potrfBatched(                           \
      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T* Aarray[],    \
      int lda, int* infoArray, int batchSize) {                                \
    return Enqueue<T>(handle, {letter "potrf_", LetterOf(uplo), n, n, Aarray,  \
                               lda, nullptr, infoArray, batchSize});           \
  }                                                                            \
  cusolverStatus_t cusolverDn##Letter##getrf(                                  \
      cusolverDnHandle_t handle, int m, int n, T* A, int lda, T* Workspace,    \
      int* devIpiv, int* devInfo) {                                            \
    return Enqueue<T>(                                                         \
        handle, {letter "getrf_", nullptr, m, n, A, lda, devIpiv, devInfo,     \
                 std::nullopt, Workspace, n * n});                             \
  }

GRAFT_DEFINE_ROUTINES(S, float, "s")
GRAFT_DEFINE_ROUTINES(D, double, "d")
GRAFT_DEFINE_ROUTINES(C, cuComplex, "c")
GRAFT_DEFINE_ROUTINES(Z, cuDoubleComplex, "z")

// NOLINTEND(readability-identifier-naming)
