// The emulator's errors: the driver's codes, each with an explanation.

#ifndef GRAFT_TESTS_EMULATOR_ERROR_H_
#define GRAFT_TESTS_EMULATOR_ERROR_H_

#include <cuda.h>

#include <string>

#define GRAFT_RETURN_IF_FAILED(expression)                                \
  do {                                                                    \
    if (const CUresult failure = (expression); failure != CUDA_SUCCESS) { \
      return failure;                                                     \
    }                                                                     \
  } while (false)

namespace graft::emulator {

// Returns `code`. cuGetErrorString then gives `explanation` on this thread.
CUresult Fail(CUresult code, std::string explanation);
const std::string& LatestExplanation();

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_ERROR_H_
