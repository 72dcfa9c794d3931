#include "graft/ir/formats/json/indexing_shorthands.h"

#include <algorithm>
#include <limits>

#include "graft/ir/formats/json/vocabulary.h"
#include "graft/ir/indexing_ops.h"

namespace graft::formats {
namespace {

int AxisOf(const OpSpec& node, int otherwise) {
  if (!node.attributes.Has("dimension")) return otherwise;
  return static_cast<int>(std::clamp<int64_t>(
      node.attributes.GetInt("dimension"), std::numeric_limits<int>::min(),
      std::numeric_limits<int>::max()));
}

template <Value (*kFunction)(const Operand&, int)>
Value AlongAxis(const OpSpec& node) {
  return kFunction(node.operands[0], AxisOf(node, -1));
}

template <Value (*kFunction)(const Operand&, Value, const Operand&, int)>
Value Updating(const OpSpec& node) {
  return kFunction(node.operands[0], node.operands[1], node.operands[2],
                   AxisOf(node, 0));
}

Value Taking(const OpSpec& node) {
  return Take(node.operands[0], node.operands[1], AxisOf(node, 0));
}

Value Pooling(const OpSpec& node) {
  const Attributes& attributes = node.attributes;
  return ReduceWindowWith(
      FindOp(attributes.GetString("combiner"))->opcode, node.operands[0],
      {.sizes = attributes.GetIndexes("window_dimensions"),
       .strides = attributes.GetInts("window_strides"),
       .padding = attributes.GetIndexes("padding"),
       .dilations = attributes.GetInts("window_dilations"),
       .base_dilations = attributes.GetInts("base_dilations")});
}

std::vector<IndexingShorthand> MakeShorthands() {
  const AttributeSpec axis = {"dimension", AttributeSpec::kInt};
  std::vector<AttributeSpec> window = InfoOf(Opcode::kReduceWindow).attributes;
  window.emplace_back(CombinerAttribute()).required = true;
  return {
      {"add_at", Opcode::kScatter, 3, {axis}, Updating<AddAt>},
      {"argsort", Opcode::kSort, 1, {axis}, AlongAxis<Argsort>},
      {"cumsum", Opcode::kReduceWindow, 1, {axis}, AlongAxis<Cumsum>},
      {"put", Opcode::kScatter, 3, {axis}, Updating<Put>},
      {"reduce_window", Opcode::kReduceWindow, 1, window, Pooling},
      {"sort", Opcode::kSort, 1, {axis}, AlongAxis<Sort>},
      {"take", Opcode::kGather, 2, {axis}, Taking},
  };
}

}  // namespace

absl::Span<const IndexingShorthand> IndexingShorthands() {
  static const auto* const kShorthands = new auto(MakeShorthands());
  return *kShorthands;
}

const IndexingShorthand* FindIndexingShorthand(absl::string_view name) {
  for (const IndexingShorthand& shorthand : IndexingShorthands()) {
    if (shorthand.name == name) return &shorthand;
  }
  return nullptr;
}

}  // namespace graft::formats
