#include "graft/backends/cuda/step_runner.h"

#include <algorithm>
#include <variant>

#include "graft/ir/status.h"

namespace graft {
namespace {

// A library call counts as several launches.
bool IsWorthCapturing(absl::Span<const Step> steps) {
  return std::all_of(steps.begin(), steps.end(), CudaLibraries::CanCapture) &&
         (steps.size() > 1 ||
          (steps.size() == 1 && !std::holds_alternative<Launch>(steps[0])));
}

}  // namespace

StepRunner::~StepRunner() {
  gpu_->CleanUp([&] {
    for (Sequence& sequence : sequences_) DropGraph(sequence);
    if (capture_stream_ != nullptr) {
      gpu_->driver().cuStreamDestroy(capture_stream_);
    }
  });
}

void StepRunner::Select(size_t sequence) {
  if (sequence >= sequences_.size()) sequences_.resize(sequence + 1);
  current_ = &sequences_[sequence];
}

absl::Status StepRunner::Run(absl::Span<const Step> steps, bool unchanged,
                             CUstream stream) {
  if (!unchanged || current_->stage == Stage::kNew) {
    current_->stage = Stage::kNew;
    DropGraph(*current_);
    GRAFT_RETURN_IF_ERROR(PreparePointers(steps, stream));
    GRAFT_RETURN_IF_ERROR(Enqueue(steps, stream));
    current_->stage = Stage::kRanOnce;
    return absl::OkStatus();
  }
  // Only now is a graph likely to pay, and has cuBLAS done its lazy set-up.
  if (current_->stage == Stage::kRanOnce) {
    current_->stage = Stage::kRepeating;
    // Another thread spoils a capture by synchronising the device. The steps
    // then go on one by one, which reports any fault of their own.
    if (IsWorthCapturing(steps)) Capture(steps).IgnoreError();
  }
  if (current_->graph == nullptr) return Enqueue(steps, stream);
  return GRAFT_CU(gpu_->driver(), cuGraphLaunch, current_->graph, stream);
}

absl::Status StepRunner::PreparePointers(absl::Span<const Step> steps,
                                         CUstream stream) {
  int64_t count = 0;
  for (const Step& step : steps) count += CudaLibraries::PointerCount(step);
  if (count == 0) return absl::OkStatus();
  if (count > current_->pointer_capacity) {
    // Earlier calls may still be reading the pointers that this frees.
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(gpu_->driver(), cuStreamSynchronize, stream));
    GRAFT_ASSIGN_OR_RETURN(current_->pointers,
                           gpu_->Allocate(count * int64_t{sizeof(void*)}));
    current_->pointer_capacity = count;
  }
  auto** pointers = static_cast<void**>(current_->pointers.get());
  for (const Step& step : steps) {
    GRAFT_RETURN_IF_ERROR(libraries_.EnqueuePointers(step, pointers, stream));
    pointers += CudaLibraries::PointerCount(step);
  }
  return absl::OkStatus();
}

absl::Status StepRunner::Enqueue(absl::Span<const Step> steps,
                                 CUstream stream) {
  auto** pointers = static_cast<void**>(current_->pointers.get());
  for (const Step& step : steps) {
    const auto* launch = std::get_if<Launch>(&step);
    GRAFT_RETURN_IF_ERROR(launch != nullptr
                              ? kernels_->Enqueue(*launch, stream)
                              : libraries_.Enqueue(step, pointers, stream));
    pointers += CudaLibraries::PointerCount(step);
  }
  return absl::OkStatus();
}

absl::Status StepRunner::Capture(absl::Span<const Step> steps) {
  const Driver& driver = gpu_->driver();
  // A stream of its own, non-blocking and in thread-local mode, leaves other
  // threads free to allocate and to use the legacy stream meanwhile.
  if (capture_stream_ == nullptr) {
    GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver, cuStreamCreate, &capture_stream_,
                                   CU_STREAM_NON_BLOCKING));
  }
  GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver, cuStreamBeginCapture, capture_stream_,
                                 CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  absl::Status status = Enqueue(steps, capture_stream_);
  CUgraph captured = nullptr;
  status.Update(
      GRAFT_CU(driver, cuStreamEndCapture, capture_stream_, &captured));
  CUgraphExec graph = nullptr;
  if (status.ok()) {
    status = GRAFT_CU(driver, cuGraphInstantiate, &graph, captured, 0);
  }
  if (status.ok()) current_->graph = graph;
  if (captured != nullptr) driver.cuGraphDestroy(captured);
  return status;
}

// The driver keeps a graph that is running until it ends.
void StepRunner::DropGraph(Sequence& sequence) {
  if (sequence.graph != nullptr)
    gpu_->driver().cuGraphExecDestroy(sequence.graph);
  sequence.graph = nullptr;
}

}  // namespace graft
