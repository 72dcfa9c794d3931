// The user's ops, and the way back to them from what the passes make of them.

#ifndef GRAFT_TOOLS_EXPLAIN_SOURCE_GRAPH_H_
#define GRAFT_TOOLS_EXPLAIN_SOURCE_GRAPH_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/module.h"

namespace graft::explain {

class SourceGraph {
 public:
  // An input, or an op on whole tensors with all that its regions hold. Control
  // flow is a node too, which follows the nodes of its regions.
  struct Node {
    std::string op;  // "input" for an input.
    std::string name;
    std::string type;
    std::string attributes = {};
    Location location = {};
    std::vector<int> operands = {};  // Earlier nodes.
    bool is_constant = false;        // Or a broadcast of one.
    bool moves_data = false;
    int held = 0;  // The nodes of its regions.
  };

  SourceGraph() = default;
  // Takes the graph of a function that has no calls. Each op gets an equal
  // location that is its alone, which passes hand on to what replaces it.
  explicit SourceGraph(Function& function);

  const std::vector<Node>& nodes() const { return nodes_; }
  // The node that an op of any later stage stems from, or -1.
  int NodeOf(const Op& op) const;
  // The nodes whose arithmetic a kernel or library call does, in order.
  std::vector<int> NodesIn(Op& kernel) const;
  // The node itself or, if it only moves data, the one that computed the data.
  // A rule that folds a transpose into a dot gives the dot its location.
  int ComputerOf(int node) const;
  // Control flow, then the commonest ops, as in "while, 3 add, sine, ...".
  std::string Summarize(const std::vector<int>& nodes) const;

 private:
  using Producers = absl::flat_hash_map<Value, int>;

  void AddBlock(const Block& block, Producers& producers);
  void AddOp(Op& op, Producers& producers);
  void Label(Op& op, int node);

  std::vector<Node> nodes_;
  // By the address of the location's text, which `labels_` keeps in use.
  absl::flat_hash_map<const void*, int> labelled_;
  std::vector<Location> labels_;
};

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_SOURCE_GRAPH_H_
