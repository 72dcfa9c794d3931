// Runs a plan on any device, from many threads.

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "graft/backends/call_context.h"
#include "graft/backends/executable_impl.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class Executor : public Executable::Impl {
 public:
  Executor(Plan plan, Backend backend, std::unique_ptr<Device> device)
      : plan_(std::move(plan)), backend_(backend), device_(std::move(device)) {}

  // Loads the kernels, the globals and the constants.
  absl::Status Load(const GlobalValues& globals) {
    if (!plan_.kernels.empty()) {
      GRAFT_RETURN_IF_ERROR(device_->Load(plan_.binaries, plan_.kernels));
    }
    plan_.binaries.clear();
    plan_.globals.clear();
    addresses_.resize(plan_.buffers.size());
    GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Queue> queue, device_->NewQueue());
    GRAFT_RETURN_IF_ERROR(queue->Begin({}));
    absl::Status status = UploadAll(globals, *queue);
    status.Update(queue->Wait());
    for (Plan::Buffer& buffer : plan_.buffers) buffer.constant = Tensor();
    idle_.push_back(NewContext(std::move(queue)));
    return status;
  }

  const Signature& signature() const override { return plan_.signature; }
  Backend backend() const override { return backend_; }
  MemoryKind memory() const override { return device_->memory(); }
  DeviceInfo device() const override { return device_->info(); }
  int kernels_launched() const override { return kernels_launched_; }
  int64_t scratch_bytes() const override { return scratch_bytes_; }

  absl::Status Run(const Views& views, const RunOptions& options) override {
    return WithCallContext(plan_.writes_globals, [&](CallContext& context) {
      absl::Status status = context.Run(views, options);
      const int64_t launches = std::min<int64_t>(
          context.launches(), std::numeric_limits<int>::max());
      kernels_launched_.store(status.ok() ? static_cast<int>(launches) : 0,
                              std::memory_order_relaxed);
      scratch_bytes_.store(context.arena_bytes(), std::memory_order_relaxed);
      return status;
    });
  }

  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) override {
    return device_->Allocate(bytes);
  }

  absl::Status Copy(const TensorView& to, const TensorView& from,
                    int64_t bytes) override {
    return Copy(to, from, bytes, plan_.writes_globals);
  }

  absl::StatusOr<Tensor> ReadGlobal(absl::string_view name) override {
    const TensorView global = globals_.find(name)->second.view();
    GRAFT_ASSIGN_OR_RETURN(Tensor value,
                           Tensor::Allocate(global.element, global.dims));
    GRAFT_RETURN_IF_ERROR(
        Copy(value.view(), global, value.bytes(), /*takes_turn=*/true));
    return value;
  }

  absl::Status WriteGlobal(absl::string_view name,
                           const Tensor& value) override {
    return Copy(globals_.find(name)->second.view(), value.view(), value.bytes(),
                /*takes_turn=*/true);
  }

 private:
  absl::Status UploadAll(const GlobalValues& globals, Queue& queue) {
    for (const auto& [name, value] : globals) {
      GRAFT_ASSIGN_OR_RETURN(globals_[name], Upload(value, queue));
    }
    for (size_t i = 0; i < plan_.buffers.size(); ++i) {
      const Plan::Buffer& buffer = plan_.buffers[i];
      if (buffer.kind == Plan::Buffer::kGlobal) {
        addresses_[i] = globals_[buffer.global].data.get();
      } else if (buffer.kind == Plan::Buffer::kConstant) {
        GRAFT_ASSIGN_OR_RETURN(constants_.emplace_back(),
                               Upload(buffer.constant, queue));
        addresses_[i] = constants_.back().data.get();
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<DeviceTensor> Upload(const Tensor& value, Queue& queue) {
    DeviceTensor copy = {value.element(), value.dims(), nullptr, memory()};
    if (value.bytes() == 0) return copy;
    GRAFT_ASSIGN_OR_RETURN(copy.data, device_->Allocate(value.bytes()));
    GRAFT_RETURN_IF_ERROR(queue.Copy(copy.data.get(), copy.memory, value.data(),
                                     MemoryKind::kHost, value.bytes()));
    return copy;
  }

  absl::Status Copy(const TensorView& to, const TensorView& from, int64_t bytes,
                    bool takes_turn) {
    return WithCallContext(takes_turn, [&](CallContext& context) {
      return context.Copy(to, from, bytes);
    });
  }

  std::unique_ptr<CallContext> NewContext(std::unique_ptr<Queue> queue) const {
    return std::make_unique<CallContext>(plan_, *device_, std::move(queue),
                                         addresses_);
  }

  // Lends an idle context, or a new one. If all calls take turns there is only
  // ever one, whose queue keeps even detached calls in order. One that
  // std::bad_alloc leaves half prepared is destroyed on the way out.
  template <typename Use>
  absl::Status WithCallContext(bool takes_turn, const Use& use) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Queue> queue, device_->NewQueue());
      idle_.push_back(NewContext(std::move(queue)));
    }
    std::unique_ptr<CallContext> context = std::move(idle_.back());
    idle_.pop_back();
    if (!takes_turn) lock.unlock();
    absl::Status status = use(*context);
    if (!takes_turn) lock.lock();
    idle_.push_back(std::move(context));
    return status;
  }

  Plan plan_;
  const Backend backend_;
  const std::unique_ptr<Device> device_;
  std::map<std::string, DeviceTensor, std::less<>> globals_;
  std::vector<DeviceTensor> constants_;
  std::vector<void*> addresses_;
  std::atomic<int> kernels_launched_ = 0;
  std::atomic<int64_t> scratch_bytes_ = 0;

  std::mutex mutex_;
  // Last, so that work in flight ends before its memory and code are freed.
  std::vector<std::unique_ptr<CallContext>> idle_;
};

}  // namespace

absl::StatusOr<Executable> MakeExecutor(Plan plan, const GlobalValues& globals,
                                        Backend backend,
                                        std::unique_ptr<Device> device) {
  auto executor =
      std::make_unique<Executor>(std::move(plan), backend, std::move(device));
  GRAFT_RETURN_IF_ERROR(executor->Load(globals));
  return Executable(std::move(executor));
}

}  // namespace graft
