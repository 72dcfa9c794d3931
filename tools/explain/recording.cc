#include "tools/explain/recording.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "graft/backends/toolchain.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/rule_observer.h"
#include "tools/explain/listing.h"

namespace graft::explain {
namespace {

using Stage = Recording::Stage;

void AddStage(Stage stage, const Module& module, Recording& recording) {
  if (!recording.keeps_stages) return;
  for (const auto& function : module.functions()) {
    function->body().Walk([&](Op& op) { stage.ops += !op.Has(kTerminator); });
  }
  stage.text = ClipLines(PrintText(module));
  const auto latest =
      std::find_if(recording.stages.rbegin(), recording.stages.rend(),
                   [](const Stage& earlier) { return !earlier.text.empty(); });
  if (latest != recording.stages.rend() && latest->text == stage.text) {
    stage.text = "";
  }
  recording.stages.push_back(std::move(stage));
}

bool HasCalls(const Function& function) {
  bool has_calls = false;
  function.body().Walk([&](Op& op) { has_calls |= op.Is(Opcode::kCall); });
  return has_calls;
}

absl::Status RunPass(const Pass& pass, Module& module, const Target& target,
                     Recording& recording) {
  if (recording.stages.empty()) AddStage({"input"}, module, recording);
  if (recording.graph.nodes().empty() && !HasCalls(module.main())) {
    recording.graph = SourceGraph(module.main());
  }
  if (pass.name == "plan-buffers") {
    recording.survey =
        TakeSurvey(module.main(), recording.graph, recording.symbols);
  }
  Stage stage = {pass.name};
  const RuleObserver observer([&](absl::string_view rule, const Op& root) {
    Recording::Firings& firings = stage.rules[std::string(rule)];
    ++firings.count;
    if (const int node = recording.graph.NodeOf(root); node >= 0) {
      firings.nodes.insert(node);
    }
  });
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  GRAFT_RETURN_IF_ERROR(pass.run(module, target));
  stage.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  AddStage(std::move(stage), module, recording);
  return absl::OkStatus();
}

}  // namespace

Pipeline RecordingPipeline(Recording& recording) {
  Pipeline pipeline = DefaultPipeline();
  for (Pass& pass : pipeline) {
    pass.run = [&recording, plain = pass](Module& module,
                                          const Target& target) {
      return RunPass(plain, module, target, recording);
    };
  }
  pipeline.push_back(
      {"explain", [&recording](Module& module, const Target& target) {
         recording.target = target.name;
         const Backend backend =
             target.name == "cuda" ? Backend::kCuda : Backend::kCpu;
         return AddPlan(module, DialectOf(backend), recording.symbols,
                        recording.survey);
       }});
  return pipeline;
}

}  // namespace graft::explain
