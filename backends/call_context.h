// All that one call of a plan needs. It is kept for the next call, which does
// no work again that depends only on shapes or addresses that have not changed.

#ifndef GRAFT_BACKENDS_CALL_CONTEXT_H_
#define GRAFT_BACKENDS_CALL_CONTEXT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graft/backends/arguments.h"
#include "graft/backends/device.h"
#include "graft/backends/host_program.h"
#include "graft/backends/plan.h"

namespace graft {

class CallContext {
 public:
  // `addresses` has an entry for each buffer of the plan, set for the constants
  // and globals. The plan and the device must outlive the context.
  CallContext(const Plan& plan, Device& device, std::unique_ptr<Queue> queue,
              std::vector<void*> addresses);
  ~CallContext();

  absl::Status Run(const Views& views, const RunOptions& options);
  // Waits for the copy, which follows this context's earlier calls.
  absl::Status Copy(const TensorView& to, const TensorView& from,
                    int64_t bytes);
  // In the latest call.
  int64_t launches() const { return program_.launches(); }
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  // Where the caller's data was in the latest call.
  struct Place {
    void* data = nullptr;
    MemoryKind memory = MemoryKind::kHost;
    // Kernels can't use it there, so it is copied to or from the arena.
    bool is_staged = false;
  };

  bool IsInPlace(const Views& views) const;
  absl::Status Prepare(const Views& views);
  absl::Status Resolve(const Views& views);
  absl::StatusOr<int64_t> ArenaBytesOf(size_t buffer) const;
  absl::Status LayOutArena();
  absl::Status RunCancellably(size_t num_inputs, const RunOptions& options);
  absl::Status Enqueue(size_t num_inputs, const RunOptions& options);
  absl::Status Finish(absl::Status enqueued);

  const Plan& plan_;
  Device& device_;
  const MemoryKind memory_;
  const uintptr_t alignment_mask_;
  std::unique_ptr<Queue> queue_;
  SharedFlag stop_flag_;  // Only if the plan has one.

  // These depend on the shapes. Without `arguments_`, nothing is valid.
  std::optional<Arguments> arguments_;
  HostProgram program_;

  // These also depend on which views are staged.
  std::shared_ptr<void> arena_;
  int64_t arena_bytes_ = 0;
  uint32_t* error_words_ = nullptr;

  std::vector<Place> places_;
  std::vector<void*> addresses_;
  bool needs_host_ = false;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CALL_CONTEXT_H_
