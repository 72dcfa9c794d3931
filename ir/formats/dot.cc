#include "graft/ir/formats/dot.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/common/attribute_printer.h"
#include "graft/ir/formats/common/names.h"

namespace graft {
namespace {

// Graphviz reads backslashes and HTML entities in a label, so both are escaped.
std::string Label(const std::vector<std::string>& lines) {
  std::string label;
  for (const std::string& line : lines) {
    absl::StrAppend(
        &label, label.empty() ? "" : "\\n",
        absl::StrReplaceAll(formats::Excerpt(line),
                            {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}}));
  }
  std::replace_if(label.begin(), label.end(), absl::ascii_iscntrl, '?');
  return "label=\"" + label + "\"";
}

std::string Describe(Value value) {
  if (value.name().empty()) return value.type().ToString();
  return formats::QuoteIfNeeded(value.name()) + ": " + value.type().ToString();
}

// Functions and regions are clusters. Nodes are named by number, so that the
// user's text is only ever in labels.
class DotPrinter {
 public:
  std::string Print(const Module& module) && {
    for (const auto& function : module.functions()) {
      OpenCluster("@" + formats::QuoteIfNeeded(function->name()));
      PrintBlock(function->body());
      for (size_t i = 0; i < function->outputs().size(); ++i) {
        const int output =
            AddNode({formats::QuoteIfNeeded(function->output_names()[i])},
                    ", shape=ellipse, peripheries=2");
        AddEdge(node_of_[function->outputs()[i]], output);
      }
      CloseCluster();
    }
    // An edge inside a cluster would pull both of its ends into it.
    return absl::StrCat("digraph {\n  node [shape=box];\n", nodes_, edges_,
                        "}\n");
  }

 private:
  void OpenCluster(const std::string& title) {
    absl::StrAppend(&nodes_, indent_, "subgraph cluster", next_id_++, " {\n");
    indent_ += "  ";
    absl::StrAppend(&nodes_, indent_, Label({title}), ";\n");
  }

  void CloseCluster() {
    indent_.resize(indent_.size() - 2);
    nodes_ += indent_ + "}\n";
  }

  int AddNode(const std::vector<std::string>& lines,
              absl::string_view style = "") {
    absl::StrAppend(&nodes_, indent_, "n", next_id_, " [", Label(lines), style,
                    "];\n");
    return next_id_++;
  }

  void AddEdge(int from, int to, absl::string_view style = "") {
    absl::StrAppend(&edges_, "  n", from, " -> n", to, style, ";\n");
  }

  // Returns the node of the block's return, if it is a region's.
  int PrintBlock(const Block& block) {
    for (const Value argument : block.arguments()) {
      node_of_[argument] = AddNode({Describe(argument)}, ", shape=ellipse");
    }
    int last = 0;
    for (const Op& op : block) {
      if (!op.Has(kTerminator) || op.parent() != nullptr) last = PrintOp(op);
    }
    return last;
  }

  int PrintOp(const Op& op) {
    std::vector<std::string> lines = formats::PrintAttributes(
        op, op.info().attributes, formats::Syntax::kText);
    lines.emplace(lines.begin(), op.info().name);
    for (const Value result : op.results()) lines.push_back(Describe(result));
    const int node = AddNode(lines);
    const bool ordered = op.num_operands() > 1 && !op.Has(kCommutative);
    for (int i = 0; i < op.num_operands(); ++i) {
      AddEdge(node_of_[op.operand(i)], node,
              ordered ? absl::StrCat(" [label=", i, "]") : "");
    }
    for (int i = 0; i < op.num_regions(); ++i) {
      OpenCluster(absl::StrCat(op.info().name, ", region ", i));
      AddEdge(PrintBlock(op.region(i)), node, " [style=dashed]");
      CloseCluster();
    }
    for (const Value result : op.results()) node_of_[result] = node;
    return node;
  }

  std::string nodes_;
  std::string edges_;
  std::string indent_ = "  ";
  int next_id_ = 0;
  absl::flat_hash_map<Value, int> node_of_;
};

}  // namespace

std::string PrintDot(const Module& module) {
  return DotPrinter().Print(module);
}

}  // namespace graft
