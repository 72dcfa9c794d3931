#include "graft/backends/cuda/queue.h"

#include <cstring>
#include <optional>
#include <utility>

#include "graft/backends/cuda/step_runner.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class CudaQueue final : public Queue {
 public:
  CudaQueue(std::shared_ptr<const Gpu> gpu,
            std::shared_ptr<const CudaKernels> kernels)
      : gpu_(std::move(gpu)),
        driver_(gpu_->driver()),
        runner_(gpu_, std::move(kernels)) {}

  ~CudaQueue() override {
    Wait().IgnoreError();
    gpu_->CleanUp([&] {
      for (CUevent event : {done_, step_start_, step_end_}) {
        if (event != nullptr) driver_.cuEventDestroy(event);
      }
      if (own_stream_ != nullptr) driver_.cuStreamDestroy(own_stream_);
    });
  }

  absl::Status Start() {
    return gpu_->InContext([&] {
      // A blocking stream, which waits for what the caller has put on the
      // legacy default stream, such as a cudaMemcpy of the inputs.
      GRAFT_RETURN_IF_ERROR(
          GRAFT_CU(driver_, cuStreamCreate, &own_stream_, CU_STREAM_DEFAULT));
      stream_ = own_stream_;
      return GRAFT_CU(driver_, cuEventCreate, &done_, CU_EVENT_DISABLE_TIMING);
    });
  }

  absl::Status Begin(const RunOptions& options) override {
    GRAFT_RETURN_IF_ERROR(Detach());
    if (!options.stream && !detached_) {
      stream_ = own_stream_;
      stream_id_.reset();
      return absl::OkStatus();
    }
    return gpu_->InContext([&] {
      return SwitchTo(
          static_cast<CUstream>(options.stream.value_or(own_stream_)));
    });
  }

  absl::Status Copy(void* to, MemoryKind to_memory, const void* from,
                    MemoryKind from_memory, int64_t bytes) override {
    if (bytes == 0) return absl::OkStatus();
    const bool to_host = to_memory == MemoryKind::kHost;
    const bool from_host = from_memory == MemoryKind::kHost;
    if (to_host && from_host) {
      GRAFT_RETURN_IF_ERROR(Wait());
      std::memcpy(to, from, bytes);
      return absl::OkStatus();
    }
    busy_ = true;
    return gpu_->InContext([&] {
      if (to_host) {
        return GRAFT_CU(driver_, cuMemcpyDtoHAsync, to, AddressOf(from), bytes,
                        stream_);
      }
      if (from_host) {
        return GRAFT_CU(driver_, cuMemcpyHtoDAsync, AddressOf(to), from, bytes,
                        stream_);
      }
      return GRAFT_CU(driver_, cuMemcpyDtoDAsync, AddressOf(to),
                      AddressOf(from), bytes, stream_);
    });
  }

  void SelectSequence(int sequence) override { runner_.Select(sequence); }

  absl::Status Run(absl::Span<const Step> steps, bool unchanged) override {
    busy_ = true;
    return gpu_->InContext(
        [&] { return runner_.Run(steps, unchanged, stream_); });
  }

  // By the GPU's clock, which leaves out the time that the host takes to wake.
  absl::StatusOr<double> Time(const Step& step) override {
    float milliseconds = 0;
    busy_ = true;
    GRAFT_RETURN_IF_ERROR(gpu_->InContext([&] {
      GRAFT_RETURN_IF_ERROR(RecordTime(step_start_));
      GRAFT_RETURN_IF_ERROR(
          runner_.Run({&step, 1}, /*unchanged=*/false, stream_));
      GRAFT_RETURN_IF_ERROR(RecordTime(step_end_));
      GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver_, cuEventSynchronize, step_end_));
      return GRAFT_CU(driver_, cuEventElapsedTime, &milliseconds, step_start_,
                      step_end_);
    }));
    return 1e-3 * milliseconds;
  }

  // The caller may destroy its stream after this, so an event stands for it.
  absl::Status Detach() override {
    if (!std::exchange(busy_, false)) return absl::OkStatus();
    detached_ = true;
    return gpu_->InContext(
        [&] { return GRAFT_CU(driver_, cuEventRecord, done_, stream_); });
  }

  absl::Status Wait() override {
    const bool busy = std::exchange(busy_, false);
    const bool detached = std::exchange(detached_, false);
    if (!busy && !detached) return absl::OkStatus();
    return gpu_->InContext([&] {
      return busy ? GRAFT_CU(driver_, cuStreamSynchronize, stream_)
                  : GRAFT_CU(driver_, cuEventSynchronize, done_);
    });
  }

 private:
  absl::Status RecordTime(CUevent& event) {
    if (event == nullptr) {
      GRAFT_RETURN_IF_ERROR(
          GRAFT_CU(driver_, cuEventCreate, &event, CU_EVENT_DEFAULT));
    }
    return GRAFT_CU(driver_, cuEventRecord, event, stream_);
  }

  // Checks the stream, and orders it after the work of detached calls.
  absl::Status SwitchTo(CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(driver_, cuStreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
      return Invalid(
          "the stream is capturing a CUDA graph, which would outlive the "
          "scratch memory of this call; call Graft outside the capture (it "
          "replays repeated calls as graphs itself)");
    }
    // Handles can't be compared: they are reused, and that of the per-thread
    // stream means another stream on each thread.
    unsigned long long id = 0;
    GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver_, cuStreamGetId, stream, &id));
    if (stream_id_ != id) {
      CUcontext context = nullptr;
      GRAFT_RETURN_IF_ERROR(
          GRAFT_CU(driver_, cuStreamGetCtx, stream, &context));
      if (context != gpu_->context()) {
        return Invalid(
            "the stream is not in the primary context of the GPU that was "
            "current when the program was compiled");
      }
      if (detached_) {
        GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver_, cuStreamWaitEvent, stream,
                                       done_, CU_EVENT_WAIT_DEFAULT));
      }
    }
    stream_ = stream;
    stream_id_ = id;
    return absl::OkStatus();
  }

  std::shared_ptr<const Gpu> gpu_;
  const Driver& driver_;
  StepRunner runner_;
  CUstream own_stream_ = nullptr;
  CUevent done_ = nullptr;
  CUevent step_start_ = nullptr;  // Both are made by the first Time.
  CUevent step_end_ = nullptr;
  // That of the latest call. It is ordered after all the earlier work.
  CUstream stream_ = nullptr;
  std::optional<uint64_t> stream_id_;
  bool busy_ = false;      // There is work on `stream_` that `done_` lacks.
  bool detached_ = false;  // Nothing has waited for `done_` yet.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Queue>> NewCudaQueue(
    std::shared_ptr<const Gpu> gpu,
    std::shared_ptr<const CudaKernels> kernels) {
  auto queue = std::make_unique<CudaQueue>(std::move(gpu), std::move(kernels));
  GRAFT_RETURN_IF_ERROR(queue->Start());
  return queue;
}

}  // namespace graft
