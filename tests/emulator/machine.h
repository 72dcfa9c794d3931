// The state of the emulated GPU: its context, its streams and their work.

#ifndef GRAFT_TESTS_EMULATOR_MACHINE_H_
#define GRAFT_TESTS_EMULATOR_MACHINE_H_

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/error.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/module.h"

namespace graft::emulator {

// Objects of one kind, by the driver's opaque handles, which are never reused.
template <typename Handle, typename Object>
class Table {
 public:
  Handle Add(Object object) {
    const auto handle = reinterpret_cast<Handle>(++latest_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }
  CUresult Find(Handle handle, Object*& object) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) return Invalid();
    object = &found->second;
    return CUDA_SUCCESS;
  }
  CUresult Remove(Handle handle) {
    return objects_.erase(handle) == 1 ? CUDA_SUCCESS : Invalid();
  }
  std::map<Handle, Object>& all() { return objects_; }

 private:
  static CUresult Invalid() {
    return Fail(CUDA_ERROR_INVALID_HANDLE, "the handle is not a live one");
  }

  std::map<Handle, Object> objects_;
  uintptr_t latest_ = 0x100;  // Above the special streams.
};

using Action = std::function<CUresult()>;
using WorkId = uint64_t;  // 0 is none.

struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  bool invalidated = false;
  std::vector<Action> actions;
};

struct Stream {
  bool blocking = true;  // Ordered with the legacy stream.
  uint64_t id = 0;
  WorkId latest = 0;
  std::optional<Capture> capture;
};

struct Event {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  bool is_timed = true;
  WorkId recorded = 0;
  // When the stream reached it. Null unless it is timed and recorded.
  std::shared_ptr<Time> reached = nullptr;
};

struct GraphExec {
  std::shared_ptr<const std::vector<Action>> actions;
  WorkId latest = 0;
};

// Work runs only when something waits for it, and then only the work that the
// wait covers. So a missing wait leaves poison or old data behind.
class Machine final : public Emulator {
 public:
  enum class Needs : uint8_t { kNothing, kDriver, kContext };

  // Runs the body of a call to the driver, one host thread at a time.
  static CUresult Call(Needs needs, absl::FunctionRef<CUresult(Machine&)> body);
  static Machine& Get();
  // The calling thread's stack of contexts holds this many.
  static int& PushedContexts();
  CUcontext context() { return reinterpret_cast<CUcontext>(this); }

  // Takes the special handles too.
  CUresult FindStream(CUstream handle, Stream*& stream);
  CUstream NewStream(bool blocking);
  // Fails for the legacy stream while a blocking one is capturing.
  CUresult CheckUsable(const Stream& stream, bool invalidate);
  // Adds to the stream's capture if it has one. Otherwise the action follows
  // the stream's work and `after`, and adds one to that member of the counts.
  CUresult Enqueue(CUstream handle, Action action,
                   int64_t EmulatorCounts::*count = nullptr, WorkId after = 0);
  // Orders the stream after `after`, and gives what stands for its work so far.
  CUresult Mark(CUstream handle, WorkId after, WorkId& mark);
  CUresult Finish(WorkId work);
  CUresult FinishAll();
  // For allocating, freeing and waiting, which a capture may forbid.
  CUresult CheckNoCaptureForbids(const char* what);

  void StartCounting() override;
  EmulatorCounts StopCounting() override;
  void SetSeed(uint64_t seed) override;
  std::string TakeFault() override;
  int64_t LiveObjects() override;

  bool initialized = false;
  int context_references = 0;
  GlobalMemory memory;
  // The device's address of each block of mapped host memory.
  std::map<void*, CUdeviceptr> mapped;
  std::mt19937 random;
  std::optional<EmulatorCounts> counts;
  Table<CUmodule, std::map<std::string, CUfunction>> modules;
  Table<CUfunction, Kernel> functions;
  Table<CUstream, Stream> streams;
  Table<CUevent, Event> events;
  Table<CUgraph, std::vector<Action>> graphs;
  Table<CUgraphExec, GraphExec> graph_execs;

 private:
  struct Work {
    Action action;
    std::vector<WorkId> after;
  };

  Machine();

  std::mutex mutex_;
  Stream legacy_stream_;
  uint64_t latest_stream_id_ = 0;
  int64_t per_thread_streams_ = 0;
  std::map<WorkId, Work> pending_;
  WorkId latest_work_ = 0;
  // As on hardware, every call fails once work has.
  CUresult fault_ = CUDA_SUCCESS;
  std::string fault_explanation_;
};

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_MACHINE_H_
