#include "tools/explain/page.h"

#include <map>

#include "absl/strings/str_replace.h"
#include "tools/explain/json.h"
#include "tools/explain/listing.h"

namespace graft {

// CMake makes these from the files in page/.
absl::string_view ExplainHtml();
absl::string_view ExplainStyle();
absl::string_view ExplainScript();

namespace explain {
namespace {

using json::Bool;
using json::List;
using json::Number;
using json::Object;
using json::String;

template <typename Map>
std::string NamedNumbers(const Map& numbers) {
  return List(numbers, [](const auto& entry) {
    return Object({{"name", String(entry.first)},
                   {"value", Number(static_cast<double>(entry.second))}});
  });
}

std::string PrintNode(const SourceGraph::Node& node) {
  return Object({{"op", String(node.op)},
                 {"name", String(node.name)},
                 {"type", String(node.type)},
                 {"attributes", String(node.attributes)},
                 {"line", Number(node.location.line())},
                 {"origin", String(node.location.node())},
                 {"operands", List(node.operands, Number)},
                 {"isConstant", Bool(node.is_constant)},
                 {"movesData", Bool(node.moves_data)}});
}

std::string PrintBuffer(const Survey::Buffer& buffer) {
  return Object({{"kind", String(buffer.kind)},
                 {"name", String(buffer.name)},
                 {"type", String(buffer.type)},
                 {"reason", String(buffer.reason)},
                 {"node", Number(buffer.node)},
                 {"bytes", Number(buffer.bytes)},
                 {"slot", Number(buffer.slot)}});
}

std::string PrintUse(const Survey::Use& use) {
  return Object({{"buffer", Number(use.buffer)},
                 {"isRead", Bool(use.is_read)},
                 {"isWritten", Bool(use.is_written)},
                 {"bytes", Number(use.bytes)},
                 {"parameter", String(use.parameter)}});
}

std::string PrintStep(const Survey::Step& step, const SourceGraph& graph) {
  return Object({{"kind", String(step.kind)},
                 {"name", String(step.name)},
                 {"attributes", String(step.attributes)},
                 {"line", Number(step.location.line())},
                 {"node", Number(step.node)},
                 {"parent", Number(step.parent)},
                 {"region", Number(step.region)},
                 {"family", Number(step.family)},
                 {"condition", String(step.condition)},
                 {"isChosen", Bool(step.is_chosen)},
                 {"nodes", List(step.nodes, Number)},
                 {"summary", String(graph.Summarize(step.nodes))},
                 {"uses", List(step.uses, PrintUse)},
                 {"arrays", List(step.arrays, PrintBuffer)},
                 {"bytes", Number(step.Bytes())},
                 {"operations", NamedNumbers(step.operations)},
                 {"dependsOnData", Bool(step.depends_on_data)},
                 {"blocks", Number(step.blocks)},
                 {"threads", Number(step.threads_per_block)},
                 {"launches", Number(step.launches)},
                 {"seconds", Number(step.seconds)}});
}

// One text for all the kernels, which pack far better together. Each starts
// with a form feed and its name.
std::string KernelSources(const Survey& survey) {
  std::map<std::string, absl::string_view> sources;
  for (const Survey::Step& step : survey.steps) {
    if (!step.code.empty()) sources[step.name] = step.code;
  }
  std::string text;
  for (const auto& [name, code] : sources) {
    text += "\f" + name + "\n" + std::string(code);
  }
  return PackedText(text);
}

// A page of a program that was not run has no times, and so never changes.
std::string PrintStage(const Recording::Stage& stage, bool is_timed) {
  const auto print_rule = [](const auto& rule) {
    return Object({{"name", String(rule.first)},
                   {"count", Number(static_cast<double>(rule.second.count))},
                   {"nodes", List(rule.second.nodes, Number)}});
  };
  return Object({{"name", String(stage.name)},
                 {"rules", List(stage.rules, print_rule)},
                 {"seconds", Number(is_timed ? stage.seconds : 0)},
                 {"ops", Number(static_cast<double>(stage.ops))},
                 {"text", PackedText(stage.text)}});
}

}  // namespace

std::string PrintPage(const PageHeading& heading, const Recording& recording) {
  const auto print_stage = [&](const Recording::Stage& stage) {
    return PrintStage(stage, recording.call_seconds > 0);
  };
  const auto print_step = [&](const Survey::Step& step) {
    return PrintStep(step, recording.graph);
  };
  const std::string data =
      Object({{"file", String(heading.file)},
              {"target", String(recording.target)},
              {"device", String(recording.device)},
              {"sizes", NamedNumbers(recording.symbols)},
              {"sizesFrom", String(heading.sizes_from)},
              {"callSeconds", Number(recording.call_seconds)},
              {"nodes", List(recording.graph.nodes(), PrintNode)},
              {"steps", List(recording.survey.steps, print_step)},
              {"buffers", List(recording.survey.buffers, PrintBuffer)},
              {"stages", List(recording.stages, print_stage)},
              {"source", PackedText(ClipLines(heading.source))},
              {"kernelSources", KernelSources(recording.survey)}});
  // All at once, so that no marker in the user's text is replaced.
  return absl::StrReplaceAll(ExplainHtml(), {{"/*style*/", ExplainStyle()},
                                             {"/*data*/", data},
                                             {"/*script*/", ExplainScript()}});
}

}  // namespace explain
}  // namespace graft
