// Ending calls early.

#ifndef GRAFT_BACKENDS_CANCELLATION_H_
#define GRAFT_BACKENDS_CANCELLATION_H_

#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/status/status.h"

namespace graft {

// Any number of calls may be given one, in RunOptions. It must outlive them.
class Cancellation {
 public:
  // Those calls fail soon with absl::StatusCode::kCancelled, and later ones at
  // once. Any thread may call this, and so may a signal handler.
  void Cancel();
  // That error, or OK until Cancel is called.
  absl::Status status() const {
    return is_cancelled_ ? absl::CancelledError("the call was cancelled")
                         : absl::OkStatus();
  }

  // For backends. While it lives, a cancellation sets `flag`; then it is 0.
  class Relay {
   public:
    Relay(Cancellation& source, std::atomic<uint32_t>& flag);
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay();

   private:
    friend class Cancellation;

    Cancellation& source_;
    std::atomic<uint32_t>& flag_;
    std::atomic<Relay*> next_ = nullptr;
  };

 private:
  std::atomic<bool> is_cancelled_ = false;
  // Cancel walks this list with no lock, so a relay that has left it waits
  // until there are no walkers.
  std::atomic<Relay*> first_ = nullptr;
  std::atomic<int> walkers_ = 0;
  std::mutex list_mutex_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CANCELLATION_H_
