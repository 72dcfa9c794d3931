#include "graft/backends/cancellation.h"

#include <thread>

namespace graft {

void Cancellation::Cancel() {
  // Relays that come later see this for themselves.
  if (is_cancelled_.exchange(true)) return;
  ++walkers_;
  for (Relay* relay = first_; relay != nullptr; relay = relay->next_)
    relay->flag_ = 1;
  --walkers_;
}

Cancellation::Relay::Relay(Cancellation& source, std::atomic<uint32_t>& flag)
    : source_(source), flag_(flag) {
  const std::lock_guard lock(source_.list_mutex_);
  next_ = source_.first_.load();
  source_.first_ = this;
  if (source_.is_cancelled_) flag_ = 1;
}

Cancellation::Relay::~Relay() {
  const std::lock_guard lock(source_.list_mutex_);
  std::atomic<Relay*>* link = &source_.first_;
  while (*link != this) link = &link->load()->next_;
  *link = next_.load();
  while (source_.walkers_ > 0) std::this_thread::yield();
  flag_ = 0;
}

}  // namespace graft
