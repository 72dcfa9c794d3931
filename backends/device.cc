#include "graft/backends/device.h"

#include <chrono>

#include "graft/ir/status.h"

namespace graft {

absl::StatusOr<double> Queue::Time(const Step& step) {
  using Clock = std::chrono::steady_clock;
  GRAFT_RETURN_IF_ERROR(Wait());
  const Clock::time_point start = Clock::now();
  GRAFT_RETURN_IF_ERROR(Run({&step, 1}, /*unchanged=*/false));
  GRAFT_RETURN_IF_ERROR(Wait());
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace graft
