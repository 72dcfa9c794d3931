#include "tools/command/timing.h"

#include <algorithm>
#include <utility>

#include "graft/ir/status.h"
#include "tools/command/inputs.h"

namespace graft::command {

absl::Status ResidentCall::Load(const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    GRAFT_ASSIGN_OR_RETURN(inputs_.emplace_back(),
                           executable_.ToDevice(input.view()));
  }
  input_views_ = ViewsOf(inputs_);
  GRAFT_ASSIGN_OR_RETURN(const auto shapes,
                         executable_.OutputShapes(input_views_));
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Type& type = executable_.signature().outputs[i].type;
    GRAFT_ASSIGN_OR_RETURN(const Tensor zeros,
                           Tensor::Zeros(type.element, shapes[i]));
    GRAFT_ASSIGN_OR_RETURN(outputs_.emplace_back(),
                           executable_.ToDevice(zeros.view()));
  }
  output_views_ = ViewsOf(outputs_);
  return absl::OkStatus();
}

absl::StatusOr<double> ResidentCall::Time(int64_t calls,
                                          const RunOptions& options) const {
  const Stopwatch stopwatch;
  for (int64_t i = 0; i < calls; ++i) {
    GRAFT_RETURN_IF_ERROR(
        executable_.Run(input_views_, output_views_, options));
  }
  return stopwatch.Seconds() / static_cast<double>(calls);
}

absl::StatusOr<double> ResidentCall::TimeQueueing(int64_t calls) const {
  return Time(calls, {.stream = static_cast<void*>(nullptr)});
}

absl::StatusOr<std::vector<Tensor>> ResidentCall::Results() const {
  std::vector<Tensor> results;
  for (const TensorView& view : output_views_) {
    GRAFT_ASSIGN_OR_RETURN(results.emplace_back(), executable_.ToHost(view));
  }
  return results;
}

double Median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

absl::StatusOr<Timing> Measure(const ResidentCall& call, int64_t repeat) {
  constexpr double kSeconds = 0.5;
  constexpr size_t kLeastSamples = 3;
  // Reading the clock is then under 1% of a sample.
  constexpr double kLeastSampleSeconds = 20e-6;

  Timing timing;
  GRAFT_ASSIGN_OR_RETURN(timing.first, call.Time(1));
  std::vector<double> samples;
  const Stopwatch total;
  int64_t batch = 1;
  while (repeat > 0
             ? timing.calls < repeat
             : total.Seconds() < kSeconds || samples.size() < kLeastSamples) {
    if (repeat > 0) batch = std::min(batch, repeat - timing.calls);
    GRAFT_ASSIGN_OR_RETURN(const double seconds, call.Time(batch));
    samples.push_back(seconds);
    timing.calls += batch;
    if (seconds * static_cast<double>(batch) < kLeastSampleSeconds) batch *= 2;
  }
  if (samples.empty()) samples.push_back(timing.first);
  timing.least = *std::min_element(samples.begin(), samples.end());
  timing.median = Median(std::move(samples));
  return timing;
}

absl::Status MeasureQueued(const ResidentCall& call, Timing& timing) {
  constexpr int kSamples = 5;
  constexpr double kSampleSeconds = 0.02;
  // Few enough that the driver's queue never fills and makes the host wait.
  constexpr double kMostCalls = 200;

  const auto calls = static_cast<int64_t>(
      std::clamp(kSampleSeconds / timing.median, 1.0, kMostCalls));
  std::vector<double> host(kSamples);
  std::vector<double> queued(kSamples);
  for (int i = 0; i < kSamples; ++i) {
    const Stopwatch stopwatch;
    GRAFT_ASSIGN_OR_RETURN(host[i], call.TimeQueueing(calls));
    GRAFT_RETURN_IF_ERROR(call.Time(1).status());  // This waits for them all.
    queued[i] = stopwatch.Seconds() / static_cast<double>(calls + 1);
    timing.calls += calls + 1;
  }
  timing.host = Median(std::move(host));
  timing.queued = Median(std::move(queued));
  return absl::OkStatus();
}

}  // namespace graft::command
