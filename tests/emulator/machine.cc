#include "tests/emulator/machine.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace graft::emulator {

Machine::Machine() {
  const char* seed = std::getenv("GRAFT_EMULATOR_SEED");
  random.seed(seed != nullptr ? std::strtoull(seed, nullptr, 10) : 0);
}

Machine& Machine::Get() {
  static auto* const machine = new Machine;
  return *machine;
}

int& Machine::PushedContexts() {
  thread_local int pushed = 0;
  return pushed;
}

CUresult Machine::Call(Needs needs,
                       absl::FunctionRef<CUresult(Machine&)> body) {
  Machine& machine = Get();
  const std::lock_guard lock(machine.mutex_);
  if (machine.counts) ++machine.counts->driver_calls;
  if (needs != Needs::kNothing && !machine.initialized) {
    return Fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  }
  if (needs == Needs::kContext) {
    if (PushedContexts() == 0 || machine.context_references == 0) {
      return Fail(CUDA_ERROR_INVALID_CONTEXT, "no live context is current");
    }
    if (machine.fault_ != CUDA_SUCCESS) {
      return Fail(machine.fault_, machine.fault_explanation_);
    }
  }
  return body(machine);
}

CUstream Machine::NewStream(bool blocking) {
  return streams.Add({.blocking = blocking, .id = ++latest_stream_id_});
}

CUresult Machine::FindStream(CUstream handle, Stream*& stream) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    stream = &legacy_stream_;
    return CUDA_SUCCESS;
  }
  if (handle == CU_STREAM_PER_THREAD) {
    thread_local CUstream per_thread = nullptr;
    if (per_thread == nullptr) {
      per_thread = NewStream(/*blocking=*/true);
      ++per_thread_streams_;
    }
    handle = per_thread;
  }
  return streams.Find(handle, stream);
}

CUresult Machine::CheckUsable(const Stream& stream, bool invalidate) {
  if (&stream != &legacy_stream_) return CUDA_SUCCESS;
  for (auto& [handle, other] : streams.all()) {
    if (!other.blocking || !other.capture) continue;
    other.capture->invalidated |= invalidate;
    return Fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                "the legacy stream is used while a blocking one is capturing");
  }
  return CUDA_SUCCESS;
}

CUresult Machine::Enqueue(CUstream handle, Action action,
                          int64_t EmulatorCounts::*count, WorkId after) {
  Stream* stream = nullptr;
  GRAFT_RETURN_IF_FAILED(FindStream(handle, stream));
  GRAFT_RETURN_IF_FAILED(CheckUsable(*stream, /*invalidate=*/true));
  if (stream->capture) {
    if (stream->capture->invalidated) {
      return Fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                  "the capture has been invalidated");
    }
    stream->capture->actions.push_back(std::move(action));
    return CUDA_SUCCESS;
  }
  Work work = {std::move(action), {stream->latest, after}};
  if (stream == &legacy_stream_) {
    for (const auto& [unused, other] : streams.all()) {
      if (other.blocking) work.after.push_back(other.latest);
    }
  } else if (stream->blocking) {
    work.after.push_back(legacy_stream_.latest);
  }
  std::shuffle(work.after.begin(), work.after.end(), random);
  stream->latest = ++latest_work_;
  pending_.emplace(latest_work_, std::move(work));
  if (counts && count != nullptr) ++(*counts.*count);
  return CUDA_SUCCESS;
}

CUresult Machine::Mark(CUstream handle, WorkId after, WorkId& mark) {
  Stream* stream = nullptr;
  GRAFT_RETURN_IF_FAILED(FindStream(handle, stream));
  if (stream->capture) {
    stream->capture->invalidated = true;
    return Fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                "a capturing stream is waited for, or used with an event or a "
                "graph");
  }
  GRAFT_RETURN_IF_FAILED(Enqueue(
      handle, [] { return CUDA_SUCCESS; }, nullptr, after));
  mark = stream->latest;
  return CUDA_SUCCESS;
}

CUresult Machine::Finish(WorkId work) {
  for (std::vector<WorkId> needed = {work}; !needed.empty();) {
    const auto found = pending_.find(needed.back());
    if (found == pending_.end()) {
      needed.pop_back();
    } else if (std::vector<WorkId>& after = found->second.after;
               !after.empty()) {
      needed.push_back(after.back());
      after.pop_back();
    } else {
      fault_ = pending_.extract(found).mapped().action();
      if (fault_ != CUDA_SUCCESS) {
        fault_explanation_ = LatestExplanation();
        pending_.clear();
      }
    }
  }
  return fault_;
}

CUresult Machine::FinishAll() {
  // The latest first, so that only real dependences keep the order.
  while (!pending_.empty()) Finish(pending_.rbegin()->first);
  return fault_;
}

CUresult Machine::CheckNoCaptureForbids(const char* what) {
  for (auto& [handle, stream] : streams.all()) {
    if (!stream.capture) continue;
    Capture& capture = *stream.capture;
    if (capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
        (capture.mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
         capture.thread == std::this_thread::get_id())) {
      capture.invalidated = true;
      return Fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  absl::StrCat(what, " is forbidden during a capture"));
    }
  }
  return CUDA_SUCCESS;
}

void Machine::StartCounting() {
  const std::lock_guard lock(mutex_);
  counts.emplace();
}

EmulatorCounts Machine::StopCounting() {
  const std::lock_guard lock(mutex_);
  return std::exchange(counts, std::nullopt).value_or(EmulatorCounts());
}

void Machine::SetSeed(uint64_t seed) {
  const std::lock_guard lock(mutex_);
  random.seed(seed);
}

std::string Machine::TakeFault() {
  const std::lock_guard lock(mutex_);
  fault_ = CUDA_SUCCESS;
  return std::exchange(fault_explanation_, "");
}

int64_t Machine::LiveObjects() {
  const std::lock_guard lock(mutex_);
  const size_t handles = modules.all().size() + streams.all().size() +
                         events.all().size() + graphs.all().size() +
                         graph_execs.all().size();
  return memory.live_allocations() + static_cast<int64_t>(handles) -
         per_thread_streams_;
}

}  // namespace graft::emulator

graft::Emulator* graft::GraftEmulator() { return &emulator::Machine::Get(); }
