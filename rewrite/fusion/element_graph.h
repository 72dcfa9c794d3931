// Follows indices through ops: from an element of a result to the elements of
// the operands that it is made from.

#ifndef GRAFT_REWRITE_FUSION_ELEMENT_GRAPH_H_
#define GRAFT_REWRITE_FUSION_ELEMENT_GRAPH_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/rewrite/fusion/fusion_plan.h"

namespace graft {

namespace fusion {

// Dimensions up to this size, in all, become straight-line code.
inline constexpr int64_t kMaxUnrolledExtent = 8;

// The number of elements that one result of the reduce op combines, if they are
// few enough to unroll.
std::optional<int64_t> UnrolledExtent(const Op& reduce);

// Where the element `at` of a broadcast, transpose, slice, reverse, reshape or
// copy lies in its operand.
std::vector<Index> SourceIndices(const Op& op, std::vector<Index> at);

class ElementGraph {
 public:
  ElementGraph(Function& function, Plan& plan)
      : function_(function), plan_(plan) {}

  // Adds a level with a new variable for each extent.
  Scope* NewScope(Scope* parent, absl::Span<const Index> extents,
                  absl::string_view stem);
  // Finds or adds the element.
  Use Demand(Kernel& kernel, Value value, std::vector<Index> at,
             std::vector<Index> guards = {});
  // All the elements of the op's results that kernels have asked for.
  const std::vector<Element*>& DemandsOn(const Op& op) {
    return demands_[op.result()];
  }
  // Makes the element computed, which demands its operands' elements. Only
  // reductions of one `stage` may share a loop.
  void Expand(Element& element, int stage);

 private:
  // The deepest of `at_least` and the scopes that bind the indices' names.
  Scope* ScopeOf(absl::Span<const Index> indices, Scope* at_least) const;
  void ExpandConcatenate(Element& element);
  void ExpandPad(Element& element);
  void ExpandReindex(Element& element);
  // The run-time name of an index operand's element.
  Index Bind(Element& reindex, Value values);
  void ExpandReduce(Element& element, int stage);
  // For indices that were worked out from the reader's, and so for loops that
  // run. If the element leaves such a loop, it is guarded by that.
  Use DemandMoved(const Element& reader, Value value, std::vector<Index> at,
                  std::vector<Index> guards);
  // Adds an operand that gives the value where `conditions` hold. Returns true
  // if they always do.
  bool AddChoice(Element& element, Value value, std::vector<Index> at,
                 std::vector<Index> conditions);

  Function& function_;
  Plan& plan_;
  absl::flat_hash_map<std::string, Scope*> scope_of_variable_;
  absl::flat_hash_map<std::pair<const Element*, Value>, Index> runtime_names_;
  absl::flat_hash_map<Value, std::vector<Element*>> demands_;
  using Key =
      std::tuple<Value, const Kernel*, std::vector<Index>, std::vector<Index>>;
  absl::flat_hash_map<Key, Element*> elements_;
};

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_ELEMENT_GRAPH_H_
