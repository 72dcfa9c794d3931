// Buffers that alias, and that notice uninitialised reads and races.

#ifndef GRAFT_IR_INTERPRETER_MEMORY_H_
#define GRAFT_IR_INTERPRETER_MEMORY_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft::interpreter {

// Ticks at each iteration of a parallel loop, so that the time of an access
// tells which iteration made it.
class Clock {
 public:
  using Time = uint32_t;

  void EnterLoop();
  void StartIteration() { loops_.back().iteration_start = ++now_; }
  void LeaveLoop() { loops_.pop_back(); }

  Time now() const { return now_; }
  bool in_loop() const { return !loops_.empty(); }
  // True if `time` is in another iteration of a loop that is still running.
  bool IsConcurrent(Time time) const;

 private:
  struct Loop {
    Time start;
    Time iteration_start;
  };

  Time now_ = 0;
  std::vector<Loop> loops_;
};

// What is known of each byte of an allocation. All its views share this.
struct History {
  struct Accesses {
    Clock::Time read = 0;
    Clock::Time write = 0;
  };

  int64_t bytes = 0;
  bool read_only = false;
  std::vector<bool> initialized = {};   // Empty if all were from the start.
  std::vector<Accesses> accesses = {};  // Empty until a parallel loop's first.
};

// A value at run time. A buffer has a history, and so has a tensor that was
// made from one.
struct Datum {
  static absl::StatusOr<Datum> NewBuffer(ElementType element,
                                         absl::Span<const int64_t> dims,
                                         bool uninitialized);
  absl::StatusOr<Datum> WritableCopy() const;
  Datum AsBuffer() const;
  absl::StatusOr<Datum> View(ElementType element,
                             absl::Span<const int64_t> dims) const;

  // These check and record an access to the element at a row-major position.
  absl::Status NoteRead(int64_t position, const Clock& clock) const;
  absl::Status NoteWrite(int64_t position, const Clock& clock) const;
  absl::Status CheckInitialized() const;
  bool IsInitialized(int64_t position) const;
  void MarkUninitialized(int64_t position);

  Tensor tensor;
  std::shared_ptr<History> history = nullptr;
};

// The tensors have one element type.
void CopyElement(const Tensor& from, int64_t from_position, const Tensor& to,
                 int64_t to_position);

}  // namespace graft::interpreter

#endif  // GRAFT_IR_INTERPRETER_MEMORY_H_
