#include "tools/command/profile.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "graft/backends/profile.h"
#include "graft/ir/status.h"
#include "tools/command/inputs.h"
#include "tools/command/printable.h"
#include "tools/command/timing.h"
#include "tools/explain/json.h"

namespace graft::command {
namespace {

using explain::Recording;
using explain::Survey;

absl::StatusOr<std::vector<Profile>> ProfileCalls(const ResidentCall& call,
                                                  int64_t repeat) {
  constexpr double kSeconds = 0.25;
  constexpr int64_t kLeastCalls = 3;
  constexpr int64_t kMostCalls = 1000;

  std::vector<Profile> profiles;
  const Stopwatch total;
  for (int64_t i = 0; i < kMostCalls; ++i) {
    if (repeat > 0 ? i == repeat
                   : i >= kLeastCalls && total.Seconds() > kSeconds) {
      break;
    }
    GRAFT_RETURN_IF_ERROR(
        call.Time(1, {.profile = &profiles.emplace_back()}).status());
  }
  return profiles;
}

void SetMedians(std::vector<Profile>& profiles, Survey::Step& step) {
  std::vector<double> launches;
  std::vector<double> seconds;
  for (Profile& profile : profiles) {
    const Profile::Entry& entry = profile.entries[step.instruction];
    launches.push_back(static_cast<double>(entry.launches));
    seconds.push_back(entry.seconds);
  }
  step.launches = Median(std::move(launches));
  step.seconds = Median(std::move(seconds));
}

std::string JsonRow(const Survey::Step& step, double share,
                    const Recording& recording) {
  namespace json = explain::json;
  return json::Object(
      {{"name", json::String(step.name)},
       {"kind", json::String(step.kind)},
       {"launches", json::Number(step.launches)},
       {"time_us", json::Number(1e6 * step.seconds)},
       {"share", json::Number(share)},
       {"bytes", json::Number(std::round(step.launches * step.Bytes()))},
       {"operations",
        json::Number(std::round(step.launches * step.Operations()))},
       {"depends_on_data", json::Bool(step.depends_on_data)},
       {"computes", json::String(recording.graph.Summarize(step.nodes))},
       {"file", json::String(step.location.file())},
       {"line", json::Number(step.location.line())},
       {"node", json::String(step.location.node())}});
}

// As in "1.5M".
std::string Scaled(double value) {
  const char* unit = " kMGT";
  for (; value >= 999.5 && unit[1] != '\0'; ++unit) value /= 1000;
  return absl::StrFormat("%.3g%s", value,
                         absl::string_view(unit, *unit == ' ' ? 0 : 1));
}

std::string TableRow(const Survey::Step& step, double share,
                     const Recording& recording) {
  return absl::StrFormat("%-10s %8.0f %12.3f %5.1f%% %6s %6s  %s (%s)\n",
                         step.name, step.launches, 1e6 * step.seconds,
                         100 * share, Scaled(step.launches * step.Bytes()),
                         (step.depends_on_data ? ">" : "") +
                             Scaled(step.launches * step.Operations()),
                         Printable(step.location.ToString()),
                         recording.graph.Summarize(step.nodes));
}

}  // namespace

absl::Status RecordCalls(Module module, const std::vector<Tensor>& inputs,
                         CompileOptions options, int64_t repeat,
                         Recording& recording) {
  GRAFT_ASSIGN_OR_RETURN(const Sizes sizes,
                         Signature::Of(module.main()).Bind(ViewsOf(inputs)));
  recording.symbols = sizes.symbols;
  options.pipeline = RecordingPipeline(recording);
  GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                         Compile(std::move(module), options));
  recording.device = executable.device().description;
  ResidentCall call(executable);
  GRAFT_RETURN_IF_ERROR(call.Load(inputs));
  GRAFT_ASSIGN_OR_RETURN(const Timing timing, Measure(call, repeat));
  recording.call_seconds = timing.median;
  GRAFT_ASSIGN_OR_RETURN(std::vector<Profile> profiles,
                         ProfileCalls(call, repeat));
  for (Survey::Step& step : recording.survey.steps) {
    if (step.is_launch() && step.is_chosen) SetMedians(profiles, step);
  }
  return absl::OkStatus();
}

std::string FormatProfile(const Recording& recording, bool json) {
  std::vector<const Survey::Step*> steps;
  double total = 0;
  for (const Survey::Step& step : recording.survey.steps) {
    if (step.launches > 0) steps.push_back(&step);
    total += step.seconds;
  }
  std::stable_sort(steps.begin(), steps.end(),
                   [](auto* a, auto* b) { return a->seconds > b->seconds; });
  const auto row = [&](const Survey::Step* step) {
    const double share = total > 0 ? step->seconds / total : 0;
    return (json ? JsonRow : TableRow)(*step, share, recording);
  };
  if (json) return explain::json::List(steps, row);
  std::string text =
      absl::StrFormat("%-10s %8s %12s %6s %6s %6s  %s\n", "name", "launches",
                      "time, us", "share", "bytes", "ops", "source");
  for (const Survey::Step* step : steps) text += row(step);
  return text + absl::StrFormat("%-19s %12.3f\n", "sum", 1e6 * total);
}

}  // namespace graft::command
