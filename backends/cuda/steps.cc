#include "graft/backends/cuda/steps.h"

#include <variant>

#include "graft/ir/status.h"

namespace graft {
namespace {

// A solve counts as several: cuBLAS launches many kernels for it.
bool HasSeveralLaunches(absl::Span<const Step> steps) {
  return steps.size() > 1 ||
         (steps.size() == 1 && std::holds_alternative<TrsmCall>(steps[0]));
}

}  // namespace

StepRunner::~StepRunner() {
  gpu_->CleanUp([&] {
    DropGraph();
    if (capture_stream_ != nullptr) {
      gpu_->driver().cuStreamDestroy(capture_stream_);
    }
  });
}

absl::Status StepRunner::Run(absl::Span<const Step> steps, bool unchanged,
                             CUstream stream) {
  if (!unchanged || stage_ == Stage::kNew) {
    stage_ = Stage::kNew;
    DropGraph();
    GRAFT_RETURN_IF_ERROR(PrepareSolves(steps, stream));
    GRAFT_RETURN_IF_ERROR(Enqueue(steps, stream));
    stage_ = Stage::kRanOnce;
    return absl::OkStatus();
  }
  // Only now is a graph likely to pay, and has cuBLAS done its lazy set-up.
  if (stage_ == Stage::kRanOnce) {
    stage_ = Stage::kRepeating;
    // Another thread spoils a capture by synchronising the device. The steps
    // then go on one by one, which reports any fault of their own.
    if (HasSeveralLaunches(steps)) Capture(steps).IgnoreError();
  }
  if (graph_ == nullptr) return Enqueue(steps, stream);
  return GRAFT_CU(gpu_->driver(), cuGraphLaunch, graph_, stream);
}

absl::Status StepRunner::PrepareSolves(absl::Span<const Step> steps,
                                       CUstream stream) {
  int64_t count = 0;
  for (const Step& step : steps) {
    const auto* call = std::get_if<TrsmCall>(&step);
    if (call == nullptr) continue;
    count += CudaTrsm::PointerCount(*call);
    if (trsm_ == nullptr) {
      GRAFT_ASSIGN_OR_RETURN(trsm_, CudaTrsm::Create(gpu_));
    }
  }
  if (count == 0) return absl::OkStatus();
  if (count > pointer_capacity_) {
    // Earlier solves may still be reading the pointers that this frees.
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(gpu_->driver(), cuStreamSynchronize, stream));
    GRAFT_ASSIGN_OR_RETURN(pointers_,
                           gpu_->Allocate(count * int64_t{sizeof(void*)}));
    pointer_capacity_ = count;
  }
  auto** pointers = static_cast<void**>(pointers_.get());
  for (const Step& step : steps) {
    if (const auto* call = std::get_if<TrsmCall>(&step)) {
      GRAFT_RETURN_IF_ERROR(trsm_->EnqueuePointers(*call, pointers, stream));
      pointers += CudaTrsm::PointerCount(*call);
    }
  }
  return absl::OkStatus();
}

absl::Status StepRunner::Enqueue(absl::Span<const Step> steps,
                                 CUstream stream) {
  auto** pointers = static_cast<void**>(pointers_.get());
  for (const Step& step : steps) {
    if (const auto* call = std::get_if<TrsmCall>(&step)) {
      GRAFT_RETURN_IF_ERROR(trsm_->EnqueueSolve(*call, pointers, stream));
      pointers += CudaTrsm::PointerCount(*call);
    } else {
      GRAFT_RETURN_IF_ERROR(kernels_->Enqueue(std::get<Launch>(step), stream));
    }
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
  if (status.ok()) graph_ = graph;
  if (captured != nullptr) driver.cuGraphDestroy(captured);
  return status;
}

// The driver keeps a graph that is running until it ends.
void StepRunner::DropGraph() {
  if (graph_ != nullptr) gpu_->driver().cuGraphExecDestroy(graph_);
  graph_ = nullptr;
}

}  // namespace graft
