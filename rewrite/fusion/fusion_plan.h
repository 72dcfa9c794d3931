// What fusion decides: which values get a buffer, and for each kernel the graph
// of scalars that computes them.

#ifndef GRAFT_REWRITE_FUSION_FUSION_PLAN_H_
#define GRAFT_REWRITE_FUSION_FUSION_PLAN_H_

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/module.h"

namespace graft {

namespace fusion {

struct Element;
struct Kernel;

// A level of a kernel's loop nest: the kernel itself, one dimension of its
// domain, or a loop that independent reductions share.
struct Scope {
  Scope* parent = nullptr;
  int depth = 0;
  std::vector<Index> variables = {};
  Index iterations = 1;  // In the whole kernel.
  // A reduction or a store sits here, so the levels below are an inner loop.
  bool ends_loop = false;
  // The schedule will walk it as one dimension; for a level of the domain,
  // together with those above.
  bool is_flat = false;

  std::vector<Scope*> reductions = {};  // The reduction loops directly inside.
  std::vector<Element*> members = {};   // Of a reduction loop.
  int stage = 0;  // Of its members; see ValueTraits::stage.
};

// One result of an element.
struct Use {
  Element* element;
  Value value;
};

// A tensor at some indices, as one kernel needs it. For an op with several
// results it stands for all of them.
struct Element {
  Value value;
  Kernel* kernel;
  std::vector<Index> at;
  // Unless each of these is at least 0, `at` may be out of bounds and nobody
  // looks at the value.
  std::vector<Index> guards;
  Scope* scope;  // The outermost that binds `at` and `guards`.

  int depth = 0;  // The longest chain of elements that read it.
  // Otherwise it is loaded from the value's buffer.
  bool is_computed = false;
  std::vector<Use> operands = {};
  // For data movement: the first operand whose conditions are all at least 0 is
  // the value. The last has none.
  std::vector<std::vector<Index>> conditions = {};
  std::vector<Use> indices = {};  // Of a reindex.
  Scope* loop = nullptr;          // Of a reduction that is not unrolled.
};

struct Kernel {
  Op* anchor;    // It runs where this op stood.
  int position;  // The anchor's.
  // The sizes of its outputs' dimensions, without the 1s. The first have a
  // scope each, and any others are unrolled.
  std::vector<Index> extents = {};
  std::vector<Scope*> domain = {};  // The kernel's own scope comes first.
  std::vector<Use> stores = {};
  std::deque<Element> elements = {};
  absl::flat_hash_set<Value> buffers = {};
  // The scalar behind each run-time value in its indices.
  absl::flat_hash_map<std::string, Use> bindings = {};
};

struct Plan {
  std::deque<Kernel> kernels;  // The last to run comes first.
  std::deque<Scope> scopes;
  // Why each value that a kernel stores needs a buffer.
  absl::flat_hash_map<Value, std::string> reasons;
};

// True for the pure tensor ops that kernels compute.
bool IsFusible(const Op& op);

// Plans one host-level block. Each to_buffer and return operand, and
// each copy, ends up in a buffer or as a reshape of one.
Plan PlanFusion(Block& body);

}  // namespace fusion

}  // namespace graft

#endif  // GRAFT_REWRITE_FUSION_FUSION_PLAN_H_
