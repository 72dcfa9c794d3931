#include "tools/command/call.h"

#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "graft/ir/cloner.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/status.h"
#include "tools/command/check_nan.h"
#include "tools/command/data_files.h"
#include "tools/command/format_tensor.h"
#include "tools/command/io.h"
#include "tools/command/printable.h"
#include "tools/command/profile.h"
#include "tools/command/progress.h"
#include "tools/command/rng_file.h"
#include "tools/command/timing.h"

namespace graft::command {
namespace {

struct Job {
  Executable executable;
  std::vector<Tensor> inputs;
  double compile_seconds;
  Module graph;  // Only for --profile and --check-nan.
};

// The inputs come before compilation, so that a mistake in them shows at once.
absl::StatusOr<Job> Prepare(const CallArguments& arguments) {
  const Stopwatch reading;
  GRAFT_ASSIGN_OR_RETURN(CompiledFile program, LoadWithCode(arguments.file));
  const double reading_seconds = reading.Seconds();
  Module graph;
  if (arguments.profile || arguments.check_nan) {
    GRAFT_ASSIGN_OR_RETURN(graph, CloneModule(program.graph));
  }
  const Signature signature = Signature::Of(program.graph.main());
  GRAFT_RETURN_IF_ERROR(CheckDataPath(arguments.output, signature.outputs));
  GRAFT_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                         GatherInputs(signature, arguments.inputs));
  const Progress progress("compiling " + arguments.file);
  const Stopwatch compiling;
  GRAFT_ASSIGN_OR_RETURN(Executable executable,
                         Compile(std::move(program), arguments.compile));
  return Job{std::move(executable), std::move(inputs),
             reading_seconds + compiling.Seconds(), std::move(graph)};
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

std::string Report(const Job& job, const Timing& timing,
                   absl::string_view profile, bool json) {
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
  std::string more;
  if (timing.queued > 0) {
    more = json ? absl::StrFormat(R"(, "queued_us": %.4f, "host_us": %.4f)",
                                  queued_us, host_us)
                : absl::StrFormat("queued   %.3f us\nhost     %.3f us\n",
                                  queued_us, host_us);
  }
  if (!profile.empty()) {
    absl::StrAppend(&more, json ? R"(, "profile": )" : "\n", profile);
  }
  if (json) {
    return absl::StrFormat(
        R"({"backend": "%s", "compile_ms": %.3f, "median_us": %.4f, )"
        R"("min_us": %.4f, "calls": %d, "scratch_bytes": %d, )"
        R"("kernels": %d%s})"
        "\n",
        name, compile_ms, 1e6 * timing.median, 1e6 * timing.least, timing.calls,
        scratch, kernels, more);
  }
  return absl::StrFormat(
      "backend  %s\ncompile  %.1f ms\nmedian   %.3f us\nmin      %.3f us\n"
      "calls    %d\nscratch  %d bytes\nkernels  %d\n%s",
      name, compile_ms, 1e6 * timing.median, 1e6 * timing.least, timing.calls,
      scratch, kernels, more);
}

}  // namespace

absl::Status Run(CallArguments arguments) {
  GRAFT_RETURN_IF_ERROR(
      WithContext(CheckArchivePath(arguments.save_rng), "--save-rng"));
  GRAFT_ASSIGN_OR_RETURN(const Job job, arguments.load_rng.empty()
                                            ? Prepare(arguments)
                                            : Resume(arguments));
  const std::vector<TensorView> inputs = ViewsOf(job.inputs);
  GRAFT_ASSIGN_OR_RETURN(const absl::uint128 first_counter,
                         job.executable.rng_state());
  std::vector<Tensor> results;
  const int64_t calls = std::max<int64_t>(arguments.repeat, 1);
  for (int64_t i = 0; i < calls; ++i) {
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
    absl::StrAppend(
        &text, Printable(job.executable.signature().outputs[i].name), ": ",
        results[i].type().ToString(), "\n", FormatTensor(results[i]), "\n");
  }
  GRAFT_RETURN_IF_ERROR(Print(text));
  if (!arguments.check_nan) return absl::OkStatus();
  GRAFT_ASSIGN_OR_RETURN(
      const std::string note,
      CheckNan(job.graph, job.inputs, results,
               {arguments.compile.seed, first_counter}, calls));
  return WriteBytes(stderr, note);
}

absl::Status Bench(const CallArguments& arguments) {
  if (arguments.profile && arguments.compile.backend == Backend::kReference) {
    return Invalid(
        "the interpreter has no kernels to profile; use --backend cpu or cuda");
  }
  GRAFT_ASSIGN_OR_RETURN(Job job, Prepare(arguments));
  ResidentCall call(job.executable);
  GRAFT_RETURN_IF_ERROR(call.Load(job.inputs));
  if (!arguments.profile) job.inputs.clear();
  GRAFT_ASSIGN_OR_RETURN(Timing timing, Measure(call, arguments.repeat));
  if (job.executable.backend() == Backend::kCuda && arguments.repeat == 0) {
    GRAFT_RETURN_IF_ERROR(MeasureQueued(call, timing));
  }
  if (!arguments.output.empty()) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Tensor> results, call.Results());
    GRAFT_RETURN_IF_ERROR(Save(job, results, arguments.output));
  }
  std::string profile;
  if (arguments.profile) {
    CompileOptions options = arguments.compile;
    options.backend = job.executable.backend();
    explain::Recording recording;
    GRAFT_RETURN_IF_ERROR(RecordCalls(std::move(job.graph), job.inputs, options,
                                      arguments.repeat, recording));
    profile = FormatProfile(recording, arguments.json);
  }
  return Print(Report(job, timing, profile, arguments.json));
}

}  // namespace graft::command
