#include "tools/explain/source_graph.h"

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "graft/ir/combiner.h"
#include "graft/ir/formats/common/attribute_printer.h"

namespace graft::explain {
namespace {

// As in "transpose" or "reduce(add)".
std::string TitleOf(const Op& op) {
  const bool is_plain_reduce = op.Is(Opcode::kReduce) && op.num_results() == 1;
  const std::optional<Opcode> combiner =
      is_plain_reduce ? CombiningOp(op.region(), 0) : std::nullopt;
  return combiner ? absl::StrCat("reduce(", InfoOf(*combiner).name, ")")
                  : std::string(op.info().name);
}

std::string AttributesOf(const Op& op) {
  constexpr int64_t kMostElements = 16;
  if (op.Is(Opcode::kConstant) &&
      op.attributes().GetTensor("value").size() > kMostElements) {
    return "";
  }
  return absl::StrJoin(formats::PrintAttributes(op, op.info().attributes,
                                                formats::Syntax::kText),
                       ", ");
}

// A load has the location of whatever stored the value, and so has the
// conversion of a half that it loads.
bool Computes(const Op& op) {
  if (op.Is(Opcode::kConvert)) return !op.operand(0).DefinedBy(Opcode::kLoad);
  return op.Has(kElementwise | kLibraryCall) || op.num_regions() > 0;
}

// Moving data takes no such op.
bool IsArithmetic(const Op& op) {
  return op.Has(kLibraryCall) ||
         (op.Has(kElementwise) && !op.Is(Opcode::kSelect) &&
          !op.Is(Opcode::kConvert) && IsFloat(op.result().element()));
}

}  // namespace

SourceGraph::SourceGraph(Function& function) {
  Producers producers;
  for (const Value input : function.inputs()) {
    producers[input] = static_cast<int>(nodes_.size());
    nodes_.push_back({"input", input.name(), input.type().ToString()});
  }
  AddBlock(function.body(), producers);
}

void SourceGraph::AddBlock(const Block& block, Producers& producers) {
  for (Op& op : block) {
    if (!op.Has(kTerminator)) AddOp(op, producers);
  }
}

void SourceGraph::AddOp(Op& op, Producers& producers) {
  const bool is_control = op.Has(kControl);
  const size_t nodes_before = nodes_.size();
  std::vector<Value> operands = op.operands();
  for (int i = 0; is_control && i < op.num_regions(); ++i) {
    const Block& region = op.region(i);
    // A carried value stands for its first value.
    for (const Value carried : region.arguments()) {
      const int first = producers[op.operand(carried.position())];
      producers[carried] = first;
    }
    if (!region.arguments().empty() && i == 0) operands.clear();
    AddBlock(region, producers);
    operands.insert(operands.end(), region.returned().begin(),
                    region.returned().end());
  }
  Node node = {.op = TitleOf(op),
               .attributes = AttributesOf(op),
               .location = op.location(),
               .moves_data = op.Has(kMovesData),
               .held = static_cast<int>(nodes_.size() - nodes_before)};
  for (const Value operand : operands) {
    node.operands.push_back(producers[operand]);
  }
  node.is_constant =
      op.Is(Opcode::kConstant) ||
      (op.Is(Opcode::kBroadcastInDim) && nodes_[node.operands[0]].is_constant);
  const int id = static_cast<int>(nodes_.size());
  for (const Value result : op.results()) {
    producers[result] = id;
    if (node.name.empty()) node.name = result.name();
    node.type += (node.type.empty() ? "" : ", ") + result.type().ToString();
  }
  nodes_.push_back(std::move(node));
  if (is_control) return Label(op, id);
  op.Walk([&](Op& inner) { Label(inner, id); });
}

// The copies of an inlined function share their lines, so those can't tell
// them apart.
void SourceGraph::Label(Op& op, int node) {
  const Location& old = op.location();
  labels_.emplace_back(old.file(), old.line(), old.node());
  labelled_[labels_.back().file().data()] = node;
  op.set_location(labels_.back());
}

int SourceGraph::NodeOf(const Op& op) const {
  const auto found = labelled_.find(op.location().file().data());
  return found == labelled_.end() ? -1 : found->second;
}

std::vector<int> SourceGraph::NodesIn(Op& kernel) const {
  std::set<int> nodes;
  kernel.Walk([&](Op& op) {
    const int node = Computes(op) ? NodeOf(op) : -1;
    if (node < 0 || nodes_[node].is_constant) return;
    nodes.insert(node);
    if (IsArithmetic(op)) nodes.insert(ComputerOf(node));
  });
  // What only fills a loop's first values has the loop's location.
  std::vector<int> kept;
  for (const int node : nodes) {
    const int held = nodes_[node].held;
    if (held == 0 || (!kept.empty() && kept.back() >= node - held)) {
      kept.push_back(node);
    }
  }
  return kept;
}

int SourceGraph::ComputerOf(int node) const {
  int source = node;
  while (nodes_[source].moves_data) source = nodes_[source].operands[0];
  return nodes_[source].operands.empty() ? node : source;
}

std::string SourceGraph::Summarize(const std::vector<int>& nodes) const {
  constexpr size_t kMostKinds = 3;
  // Whether it is control flow, and its count.
  std::map<std::string, std::pair<bool, int>> ranks;
  for (const int node : nodes) {
    std::pair<bool, int>& rank = ranks[nodes_[node].op];
    rank = {nodes_[node].held > 0, rank.second + 1};
  }
  std::multimap<std::pair<bool, int>, std::string, std::greater<>> ranked;
  for (const auto& [op, rank] : ranks) {
    ranked.emplace(rank,
                   rank.second > 1 ? absl::StrCat(rank.second, " ", op) : op);
  }
  std::vector<std::string> parts;
  for (const auto& [rank, text] : ranked) {
    if (parts.size() > kMostKinds) break;
    parts.push_back(parts.size() < kMostKinds ? text : "...");
  }
  return parts.empty() ? "a copy or a fill" : absl::StrJoin(parts, ", ");
}

}  // namespace graft::explain
