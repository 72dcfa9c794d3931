// Enqueues the steps of a call: one by one, or as a CUDA graph when repeated.

#ifndef GRAFT_BACKENDS_CUDA_STEP_RUNNER_H_
#define GRAFT_BACKENDS_CUDA_STEP_RUNNER_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/backends/cuda/gpu.h"
#include "graft/backends/cuda/kernels.h"
#include "graft/backends/cuda/library_calls.h"
#include "graft/backends/device.h"

namespace graft {

// Belongs to one queue, whose work must be done before this is destroyed.
class StepRunner {
 public:
  StepRunner(std::shared_ptr<const Gpu> gpu,
             std::shared_ptr<const CudaKernels> kernels)
      : gpu_(std::move(gpu)),
        kernels_(std::move(kernels)),
        libraries_(gpu_, *kernels_) {}
  StepRunner(const StepRunner&) = delete;
  StepRunner& operator=(const StepRunner&) = delete;
  ~StepRunner();

  // As Queue::SelectSequence.
  void Select(size_t sequence);
  // As Queue::Run. The context must be current, and `stream` ordered after all
  // that was enqueued before.
  absl::Status Run(absl::Span<const Step> steps, bool unchanged,
                   CUstream stream);

 private:
  // How far the latest steps have come.
  enum class Stage : uint8_t { kNew, kRanOnce, kRepeating };

  // What is kept from one Run of a list of steps to its next.
  struct Sequence {
    Stage stage = Stage::kNew;
    CUgraphExec graph = nullptr;
    // The pointers of all the batched calls, in the order of the steps.
    std::shared_ptr<void> pointers;
    int64_t pointer_capacity = 0;
  };

  absl::Status PreparePointers(absl::Span<const Step> steps, CUstream stream);
  absl::Status Enqueue(absl::Span<const Step> steps, CUstream stream);
  absl::Status Capture(absl::Span<const Step> steps);
  void DropGraph(Sequence& sequence);

  std::shared_ptr<const Gpu> gpu_;
  std::shared_ptr<const CudaKernels> kernels_;
  CudaLibraries libraries_;
  std::vector<Sequence> sequences_ = std::vector<Sequence>(1);
  Sequence* current_ = sequences_.data();
  CUstream capture_stream_ = nullptr;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_STEP_RUNNER_H_
