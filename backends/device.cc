#include "graft/backends/device.h"

#include <algorithm>
#include <chrono>

#include "graft/ir/status.h"

namespace graft {

absl::StatusOr<double> Queue::Time(const Step& step) {
  using Clock = std::chrono::steady_clock;
  GRAFT_RETURN_IF_ERROR(Wait());
  // Reading the clock takes as long as a small kernel, so that is taken off.
  const Clock::time_point before = Clock::now();
  const Clock::time_point start = Clock::now();
  GRAFT_RETURN_IF_ERROR(Run({&step, 1}, /*unchanged=*/false));
  GRAFT_RETURN_IF_ERROR(Wait());
  const std::chrono::duration<double> taken =
      (Clock::now() - start) - (start - before);
  return std::max(taken.count(), 0.0);
}

absl::StatusOr<SharedFlag> Device::AllocateFlag() {
  const auto word = std::make_shared<std::atomic<uint32_t>>(0);
  return SharedFlag{word, word.get()};
}

}  // namespace graft
