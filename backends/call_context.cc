#include "graft/backends/call_context.h"

#include <algorithm>
#include <utility>

#include "graft/backends/cancellation.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// A whole number of cache lines, on either target.
int64_t Padded(int64_t bytes) { return (bytes + 127) / 128 * 128; }

}  // namespace

CallContext::CallContext(const Plan& plan, Device& device,
                         std::unique_ptr<Queue> queue,
                         std::vector<void*> addresses)
    : plan_(plan),
      device_(device),
      memory_(device.memory()),
      alignment_mask_(device.alignment() - 1),
      queue_(std::move(queue)),
      places_(plan.signature.inputs.size() + plan.signature.outputs.size()),
      addresses_(std::move(addresses)) {}

// A detached call may still be using the arena.
CallContext::~CallContext() { queue_->Wait().IgnoreError(); }

absl::Status CallContext::Run(const Views& views, const RunOptions& options) {
  if (arguments_ && !arguments_->HaveShapesOf(views)) arguments_.reset();
  if (!arguments_ || !IsInPlace(views)) {
    if (absl::Status status = Prepare(views); !status.ok()) {
      arguments_.reset();
      return status;
    }
  }
  if (options.cancellation) return RunCancellably(views.inputs.size(), options);
  absl::Status status = Enqueue(views.inputs.size(), options);
  if (status.ok() && options.stream && !needs_host_) return queue_->Detach();
  return Finish(std::move(status));
}

absl::Status CallContext::RunCancellably(size_t num_inputs,
                                         const RunOptions& options) {
  std::optional<Cancellation::Relay> relay;
  if (stop_flag_.on_host != nullptr) {
    // Detached calls read the same flag, and are not to be cancelled.
    GRAFT_RETURN_IF_ERROR(queue_->Wait());
    relay.emplace(*options.cancellation, *stop_flag_.on_host);
  }
  absl::Status status = Finish(Enqueue(num_inputs, options));
  // Loops that ended early leave arbitrary values, which may fail a check.
  GRAFT_RETURN_IF_ERROR(options.cancellation->status());
  return status;
}

absl::Status CallContext::Finish(absl::Status enqueued) {
  // Even after an error, nothing may touch the caller's memory later.
  enqueued.Update(queue_->Wait());
  return enqueued.ok() ? program_.Outcome() : enqueued;
}

absl::Status CallContext::Copy(const TensorView& to, const TensorView& from,
                               int64_t bytes) {
  GRAFT_RETURN_IF_ERROR(queue_->Begin({}));
  absl::Status status =
      queue_->Copy(to.data, to.memory, from.data, from.memory, bytes);
  status.Update(queue_->Wait());
  return status;
}

bool CallContext::IsInPlace(const Views& views) const {
  for (size_t i = 0; i < places_.size(); ++i) {
    if (views[i].data != places_[i].data ||
        views[i].memory != places_[i].memory) {
      return false;
    }
  }
  return true;
}

absl::Status CallContext::Prepare(const Views& views) {
  bool needs_layout = !arguments_;
  if (!arguments_) GRAFT_RETURN_IF_ERROR(Resolve(views));
  GRAFT_RETURN_IF_ERROR(arguments_->CheckMemory(views, memory_));
  needs_host_ = program_.error_bytes() > 0;
  for (size_t i = 0; i < places_.size(); ++i) {
    const TensorView& view = views[i];
    const bool is_staged =
        arguments_->bytes(i) > 0 && program_.Uses(i) &&
        (view.memory != memory_ ||
         (reinterpret_cast<uintptr_t>(view.data) & alignment_mask_) != 0);
    needs_layout |= is_staged != places_[i].is_staged;
    needs_host_ |= view.memory == MemoryKind::kHost;
    places_[i] = {view.data, view.memory, is_staged};
    if (!is_staged) addresses_[i] = view.data;
  }
  if (needs_layout) GRAFT_RETURN_IF_ERROR(LayOutArena());
  program_.SetAddresses(addresses_, error_words_);
  return absl::OkStatus();
}

absl::Status CallContext::Resolve(const Views& views) {
  GRAFT_ASSIGN_OR_RETURN(arguments_, Arguments::Bind(plan_.signature, views));
  GRAFT_ASSIGN_OR_RETURN(
      program_, HostProgram::Make(plan_, arguments_->sizes().symbols, memory_));
  for (size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (plan_.buffers[i].kind != Plan::Buffer::kStopFlag || stop_flag_.on_host)
      continue;
    GRAFT_ASSIGN_OR_RETURN(stop_flag_, device_.AllocateFlag());
    addresses_[i] = stop_flag_.on_device;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CallContext::ArenaBytesOf(size_t buffer) const {
  const Plan::Buffer& planned = plan_.buffers[buffer];
  int64_t bytes = 0;
  if (program_.Uses(buffer) && (planned.kind == Plan::Buffer::kScratch ||
                                planned.kind == Plan::Buffer::kOutput)) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> dims,
                           arguments_->sizes().DimsOf(planned.type.shape));
    GRAFT_ASSIGN_OR_RETURN(bytes, CheckedBytes(planned.type.element, dims));
  }
  if (buffer >= places_.size()) return bytes;
  if (bytes > arguments_->bytes(buffer)) {
    return Internal("an output is smaller than its buffer");
  }
  return places_[buffer].is_staged ? arguments_->bytes(buffer) : 0;
}

// The error words come first, then the staged views and the scratch buffers.
absl::Status CallContext::LayOutArena() {
  std::vector<std::pair<size_t, int64_t>> offsets;
  int64_t total = Padded(program_.error_bytes());
  for (size_t i = 0; i < plan_.buffers.size(); ++i) {
    const absl::StatusOr<int64_t> bytes = ArenaBytesOf(i);
    if (!bytes.ok()) return plan_.buffers[i].location.Annotate(bytes.status());
    if (*bytes > 0) offsets.emplace_back(i, total);
    total += Padded(*bytes);
    if (total > kMaxTensorBytes) {
      return absl::ResourceExhaustedError("the call needs too much memory");
    }
  }
  if (total > arena_bytes_) {
    GRAFT_RETURN_IF_ERROR(queue_->Wait());
    arena_ = nullptr;
    arena_bytes_ = 0;
    GRAFT_ASSIGN_OR_RETURN(arena_, device_.Allocate(total));
    arena_bytes_ = total;
  }
  error_words_ = static_cast<uint32_t*>(arena_.get());
  for (const auto& [buffer, offset] : offsets) {
    addresses_[buffer] = static_cast<std::byte*>(arena_.get()) + offset;
  }
  return absl::OkStatus();
}

absl::Status CallContext::Enqueue(size_t num_inputs,
                                  const RunOptions& options) {
  GRAFT_RETURN_IF_ERROR(queue_->Begin(options));
  for (size_t i = 0; i < num_inputs; ++i) {
    if (!places_[i].is_staged) continue;
    GRAFT_RETURN_IF_ERROR(queue_->Copy(addresses_[i], memory_, places_[i].data,
                                       places_[i].memory,
                                       arguments_->bytes(i)));
  }
  GRAFT_RETURN_IF_ERROR(program_.Run(*queue_, options));
  for (size_t i = num_inputs; i < places_.size(); ++i) {
    if (!places_[i].is_staged) continue;
    GRAFT_RETURN_IF_ERROR(queue_->Copy(places_[i].data, places_[i].memory,
                                       addresses_[i], memory_,
                                       arguments_->bytes(i)));
  }
  return absl::OkStatus();
}

}  // namespace graft
