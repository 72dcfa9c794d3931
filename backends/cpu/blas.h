// The CPU's library calls. OpenBLAS is opened on first use.

#ifndef GRAFT_BACKENDS_CPU_BLAS_H_
#define GRAFT_BACKENDS_CPU_BLAS_H_

#include "absl/status/status.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/device.h"

namespace graft {

// A launch's items are its blocks. A library call's are the batch's matrices
// or, if those are few, slices or tiles of them.
Work WorkOf(const Step& step, int max_threads);

// Runs on Graft's threads alone. `team` is as for RunRanges, and `max_threads`
// as for WorkOf.
absl::Status RunLibraryCall(const Step& step, int max_threads, int team);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_BLAS_H_
