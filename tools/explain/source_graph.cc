#include "tools/explain/source_graph.h"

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
               .moves_data = op.Has(kMovesData)};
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
  const_cast<Location&>(op.location()) = labels_.back();
}

int SourceGraph::NodeOf(const Op& op) const {
  const auto found = labelled_.find(op.location().file().data());
  return found == labelled_.end() ? -1 : found->second;
}

std::vector<int> SourceGraph::NodesIn(Op& kernel) const {
  std::set<int> nodes;
  kernel.Walk([&](Op& op) {
    const int node = Computes(op) ? NodeOf(op) : -1;
    if (node >= 0 && !nodes_[node].is_constant) nodes.insert(node);
  });
  return {nodes.begin(), nodes.end()};
}

}  // namespace graft::explain
