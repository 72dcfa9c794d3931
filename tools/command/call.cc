// `graft run` and `graft bench`.

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "graft/ir/status.h"
#include "tools/command/commands.h"
#include "tools/command/data_files.h"
#include "tools/command/format_tensor.h"
#include "tools/command/io.h"
#include "tools/command/progress.h"
#include "tools/command/rng_file.h"

namespace graft::command {
namespace {

class Stopwatch {
 public:
  double Seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Job {
  Executable executable;
  std::vector<Tensor> inputs;
  double compile_seconds;
};

// The inputs come before compilation, so that a mistake in them shows at once.
absl::StatusOr<Job> Prepare(const CallArguments& arguments) {
  const Stopwatch reading;
  GRAFT_ASSIGN_OR_RETURN(CompiledFile program, LoadWithCode(arguments.file));
  const double reading_seconds = reading.Seconds();
  const Signature signature = Signature::Of(program.graph.main());
  GRAFT_RETURN_IF_ERROR(CheckDataPath(arguments.output, signature.outputs));
  GRAFT_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                         GatherInputs(signature, arguments.inputs));
  const Progress progress("compiling " + arguments.file);
  const Stopwatch compiling;
  GRAFT_ASSIGN_OR_RETURN(Executable executable,
                         Compile(std::move(program), arguments.compile));
  return Job{std::move(executable), std::move(inputs),
             reading_seconds + compiling.Seconds()};
}

// Takes the seed and the counter from the file of --load-rng.
absl::StatusOr<Job> Resume(CallArguments& arguments) {
  GRAFT_ASSIGN_OR_RETURN(const RngCheckpoint saved,
                         ReadRngFile(arguments.load_rng));
  arguments.compile.seed = arguments.inputs.seed = saved.seed;
  GRAFT_ASSIGN_OR_RETURN(Job job, Prepare(arguments));
  GRAFT_RETURN_IF_ERROR(job.executable.set_rng_state(saved.counter));
  return job;
}

absl::Status Save(const Job& job, const std::vector<Tensor>& results,
                  const std::string& path) {
  return WriteData(path, job.executable.signature().outputs, results);
}

// Calls with all the data already on the device.
class ResidentCall {
 public:
  explicit ResidentCall(const Executable& executable)
      : executable_(executable) {}

  // The outputs start as zeros, so that no call pays for their fresh pages.
  absl::Status Load(const std::vector<Tensor>& inputs) {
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

  // The mean seconds of that many calls.
  absl::StatusOr<double> Time(int64_t calls,
                              const RunOptions& options = {}) const {
    const Stopwatch stopwatch;
    for (int64_t i = 0; i < calls; ++i) {
      GRAFT_RETURN_IF_ERROR(
          executable_.Run(input_views_, output_views_, options));
    }
    return stopwatch.Seconds() / static_cast<double>(calls);
  }

  // The same for calls that are only queued, on a GPU's default stream.
  absl::StatusOr<double> TimeQueueing(int64_t calls) const {
    return Time(calls, {.stream = static_cast<void*>(nullptr)});
  }

  absl::StatusOr<std::vector<Tensor>> Results() const {
    std::vector<Tensor> results;
    for (const TensorView& view : output_views_) {
      GRAFT_ASSIGN_OR_RETURN(results.emplace_back(), executable_.ToHost(view));
    }
    return results;
  }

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

double Median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

// Makes `repeat` calls in all or, if that is 0, as many as fit the time.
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

std::string Report(const Job& job, const Timing& timing, bool json) {
  // Whatever is put off until the first call shows as that call's excess.
  const double compile_ms =
      1e3 * (job.compile_seconds + std::max(0.0, timing.first - timing.median));
  const Backend backend = job.executable.backend();
  const absl::string_view name = backend == Backend::kCuda  ? "cuda"
                                 : backend == Backend::kCpu ? "cpu"
                                                            : "reference";
  const int kernels = job.executable.kernels_launched();
  const int64_t scratch = job.executable.scratch_bytes();
  const double queued_us = 1e6 * timing.queued;
  const double host_us = 1e6 * timing.host;
  std::string gpu;
  if (timing.queued > 0) {
    gpu = json ? absl::StrFormat(R"(, "queued_us": %.4f, "host_us": %.4f)",
                                 queued_us, host_us)
               : absl::StrFormat("queued   %.3f us\nhost     %.3f us\n",
                                 queued_us, host_us);
  }
  if (json) {
    return absl::StrFormat(
        R"({"backend": "%s", "compile_ms": %.3f, "median_us": %.4f, )"
        R"("min_us": %.4f, "calls": %d, "scratch_bytes": %d, )"
        R"("kernels": %d%s})"
        "\n",
        name, compile_ms, 1e6 * timing.median, 1e6 * timing.least, timing.calls,
        scratch, kernels, gpu);
  }
  return absl::StrFormat(
      "backend  %s\ncompile  %.1f ms\nmedian   %.3f us\nmin      %.3f us\n"
      "calls    %d\nscratch  %d bytes\nkernels  %d\n%s",
      name, compile_ms, 1e6 * timing.median, 1e6 * timing.least, timing.calls,
      scratch, kernels, gpu);
}

}  // namespace

absl::Status Run(CallArguments arguments) {
  GRAFT_ASSIGN_OR_RETURN(const Job job, arguments.load_rng.empty()
                                            ? Prepare(arguments)
                                            : Resume(arguments));
  const std::vector<TensorView> inputs = ViewsOf(job.inputs);
  std::vector<Tensor> results;
  for (int64_t i = 0; i < std::max<int64_t>(arguments.repeat, 1); ++i) {
    results.clear();
    GRAFT_ASSIGN_OR_RETURN(results, job.executable.Run(inputs));
  }
  if (!arguments.output.empty()) {
    GRAFT_RETURN_IF_ERROR(Save(job, results, arguments.output));
  }
  if (!arguments.save_rng.empty()) {
    GRAFT_ASSIGN_OR_RETURN(const absl::uint128 counter,
                           job.executable.rng_state());
    GRAFT_RETURN_IF_ERROR(
        WriteRngFile(arguments.save_rng, {arguments.compile.seed, counter}));
  }
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    absl::StrAppend(&text, job.executable.signature().outputs[i].name, ": ",
                    results[i].type().ToString(), "\n",
                    FormatTensor(results[i]), "\n");
  }
  return Print(text);
}

absl::Status Bench(const CallArguments& arguments) {
  GRAFT_ASSIGN_OR_RETURN(Job job, Prepare(arguments));
  ResidentCall call(job.executable);
  GRAFT_RETURN_IF_ERROR(call.Load(std::exchange(job.inputs, {})));
  GRAFT_ASSIGN_OR_RETURN(Timing timing, Measure(call, arguments.repeat));
  if (job.executable.backend() == Backend::kCuda && arguments.repeat == 0) {
    GRAFT_RETURN_IF_ERROR(MeasureQueued(call, timing));
  }
  if (!arguments.output.empty()) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Tensor> results, call.Results());
    GRAFT_RETURN_IF_ERROR(Save(job, results, arguments.output));
  }
  return Print(Report(job, timing, arguments.json));
}

}  // namespace graft::command
