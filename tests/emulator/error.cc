#include "tests/emulator/error.h"

#include <utility>

namespace graft::emulator {
namespace {

std::string& Explanation() {
  thread_local std::string explanation;
  return explanation;
}

}  // namespace

CUresult Fail(CUresult code, std::string explanation) {
  Explanation() = std::move(explanation);
  return code;
}

const std::string& LatestExplanation() { return Explanation(); }

}  // namespace graft::emulator

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

CUresult cuGetErrorString(CUresult /*error*/, const char** pStr) {
  *pStr = graft::emulator::LatestExplanation().c_str();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
#define NAME(code)               \
  case CUDA_ERROR_##code:        \
    *pStr = "CUDA_ERROR_" #code; \
    return CUDA_SUCCESS;
  switch (error) {
    NAME(ILLEGAL_ADDRESS)
    NAME(ILLEGAL_STATE)
    NAME(INVALID_CONTEXT)
    NAME(INVALID_DEVICE)
    NAME(INVALID_HANDLE)
    NAME(INVALID_IMAGE)
    NAME(INVALID_VALUE)
    NAME(LAUNCH_FAILED)
    NAME(MISALIGNED_ADDRESS)
    NAME(NO_BINARY_FOR_GPU)
    NAME(NO_DEVICE)
    NAME(NOT_FOUND)
    NAME(NOT_INITIALIZED)
    NAME(OUT_OF_MEMORY)
    NAME(STREAM_CAPTURE_IMPLICIT)
    NAME(STREAM_CAPTURE_INVALIDATED)
    NAME(STREAM_CAPTURE_UNSUPPORTED)
    NAME(STREAM_CAPTURE_WRONG_THREAD)
    default:
      *pStr = nullptr;
      return CUDA_ERROR_INVALID_VALUE;
  }
#undef NAME
}

// NOLINTEND(readability-identifier-naming)
