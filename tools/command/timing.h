// Timing calls whose data is already on the device.

#ifndef GRAFT_TOOLS_COMMAND_TIMING_H_
#define GRAFT_TOOLS_COMMAND_TIMING_H_

#include <chrono>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/backends/executable.h"

namespace graft::command {

class Stopwatch {
 public:
  double Seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class ResidentCall {
 public:
  explicit ResidentCall(const Executable& executable)
      : executable_(executable) {}

  // The outputs start as zeros, so that no call pays for their fresh pages.
  absl::Status Load(const std::vector<Tensor>& inputs);
  // The mean seconds of that many calls.
  absl::StatusOr<double> Time(int64_t calls,
                              const RunOptions& options = {}) const;
  // The same for calls that are only queued, on a GPU's default stream.
  absl::StatusOr<double> TimeQueueing(int64_t calls) const;
  absl::StatusOr<std::vector<Tensor>> Results() const;

 private:
  const Executable& executable_;
  std::vector<DeviceTensor> inputs_;
  std::vector<DeviceTensor> outputs_;
  std::vector<TensorView> input_views_;
  std::vector<TensorView> output_views_;
};

struct Timing {
  double first = 0;
  double median = 0;
  double least = 0;
  int64_t calls = 1;
  // Of a GPU's calls, when none waits for the one before; otherwise 0.
  double queued = 0;
  double host = 0;
};

double Median(std::vector<double> samples);

// Makes `repeat` calls in all or, if that is 0, as many as fit the time.
absl::StatusOr<Timing> Measure(const ResidentCall& call, int64_t repeat);
// Adds a GPU's figures.
absl::Status MeasureQueued(const ResidentCall& call, Timing& timing);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_TIMING_H_
