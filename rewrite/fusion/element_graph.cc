#include "graft/rewrite/fusion/element_graph.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/divisors.h"
#include "graft/rewrite/fusion/reduction_order.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

namespace fusion {
namespace {

// The reduced dimensions, in the order in which they lie in memory.
std::vector<int64_t> ReducedAxes(const Op& reduce) {
  std::vector<int64_t> axes = reduce.attributes().GetInts("dimensions");
  std::sort(axes.begin(), axes.end());
  return axes;
}

std::vector<Index> ReducedExtents(const Op& reduce) {
  std::vector<Index> extents;
  for (const int64_t axis : ReducedAxes(reduce))
    extents.push_back(reduce.operand(0).dims()[axis]);
  return extents;
}

// Drops the 1s from both shapes of a reshape. If they are then equal, indices
// carry over with no arithmetic, even those that are out of bounds.
std::optional<std::vector<Index>> IndicesAcrossUnitDims(
    const Op& op, absl::Span<const Index> at) {
  const std::vector<Index>& from = op.result().dims();
  std::vector<Index> source;
  size_t d = 0;
  for (const Index& dim : op.operand(0).dims()) {
    while (dim != 1 && d < from.size() && from[d] == 1) ++d;
    if (dim != 1 && (d == from.size() || from[d] != dim)) return std::nullopt;
    source.push_back(dim == 1 ? 0 : at[d++]);
  }
  return source;
}

// The run-time values that must be known before the element is computed.
std::set<std::string> RuntimeNames(const Element& element) {
  std::set<std::string> names;
  for (const std::vector<Index>* indices : {&element.at, &element.guards}) {
    for (const Index& index : *indices) {
      index.ForEachName([&](const AtomPtr& atom) {
        if (atom->kind == Atom::kRuntime) names.insert(atom->name);
      });
    }
  }
  return names;
}

}  // namespace

std::vector<Index> SourceIndices(const Op& op, std::vector<Index> at) {
  const Attributes& attributes = op.attributes();
  const std::vector<Index>& dims = op.operand(0).dims();
  std::vector<Index> source(dims.size());
  switch (op.opcode()) {
    case Opcode::kBroadcastInDim:
      for (size_t d = 0; d < dims.size(); ++d) {
        if (dims[d] != 1)
          source[d] = at[attributes.GetInts("broadcast_dimensions")[d]];
      }
      return source;
    case Opcode::kTranspose:
      for (size_t d = 0; d < dims.size(); ++d)
        source[attributes.GetInts("permutation")[d]] = at[d];
      return source;
    case Opcode::kSlice:
      for (size_t d = 0; d < dims.size(); ++d) {
        const int64_t stride =
            attributes.Has("strides") ? attributes.GetInts("strides")[d] : 1;
        source[d] = attributes.GetIndexes("start_indices")[d] + at[d] * stride;
      }
      return source;
    case Opcode::kReverse:
      for (const int64_t d : attributes.GetInts("dimensions"))
        at[d] = dims[d] - 1 - at[d];
      return at;
    default:  // A reshape, or a copy, which may have skipped some.
      return Delinearize(Linearize(at, op.result().dims()), dims);
  }
}

std::optional<int64_t> UnrolledExtent(const Op& reduce) {
  const Index extent = Product(ReducedExtents(reduce));
  if (!extent.is_constant() || extent.constant() > kMaxUnrolledExtent)
    return std::nullopt;
  return extent.constant();
}

Scope* ElementGraph::NewScope(Scope* parent, absl::Span<const Index> extents,
                              absl::string_view stem) {
  Scope& scope = plan_.scopes.emplace_back(Scope{parent});
  if (parent == nullptr) return &scope;
  scope.depth = parent->depth + 1;
  scope.iterations = parent->iterations * Product(extents);
  for (const Index& extent : extents) {
    const std::string name = function_.NewName(stem);
    scope.variables.push_back(Index::Variable(name, 0, extent));
    scope_of_variable_[name] = &scope;
  }
  return &scope;
}

Scope* ElementGraph::ScopeOf(absl::Span<const Index> indices,
                             Scope* at_least) const {
  Scope* scope = at_least;
  for (const Index& index : indices) {
    index.ForEachName([&](const AtomPtr& atom) {
      if (atom->kind == Atom::kSymbol) return;
      Scope* binder = scope_of_variable_.at(atom->name);
      if (binder->depth > scope->depth) scope = binder;
    });
  }
  return scope;
}

Use ElementGraph::Demand(Kernel& kernel, Value value, std::vector<Index> at,
                         std::vector<Index> guards) {
  if (!guards.empty() && BoundsOf(at, value.dims()).empty()) {
    guards.clear();
    for (const Index& index : at) GuardDivisors(index, guards);
  }
  const Value first = value.op() != nullptr ? value.op()->result() : value;
  Element*& element = elements_[Key(first, &kernel, at, guards)];
  if (element != nullptr) return {element, value};

  Scope* scope = ScopeOf(guards, ScopeOf(at, kernel.domain[0]));
  element = &kernel.elements.emplace_back(
      Element{first, &kernel, std::move(at), std::move(guards), scope});
  demands_[first].push_back(element);
  if (value.op() == nullptr || !IsFusible(*value.op()))
    kernel.buffers.insert(value);
  return {element, value};
}

void ElementGraph::Expand(Element& element, int stage) {
  element.is_computed = true;
  const Op& op = *element.value.op();
  Kernel& kernel = *element.kernel;
  if (op.Has(kElementwise)) {
    for (const Value operand : op.operands()) {
      element.operands.push_back(
          operand.rank() == 0
              ? Demand(kernel, operand, {})
              : Demand(kernel, operand, element.at, element.guards));
    }
  } else if (op.Is(Opcode::kReduce)) {
    ExpandReduce(element, stage);
  } else if (op.Is(Opcode::kConcatenate)) {
    ExpandConcatenate(element);
  } else if (op.Is(Opcode::kReindex)) {
    ExpandReindex(element);
  } else if (op.Is(Opcode::kPad)) {
    ExpandPad(element);
  } else if (op.num_operands() == 1) {
    std::optional<std::vector<Index>> at;
    if (op.Is(Opcode::kReshape) || op.Is(Opcode::kCopy))
      at = IndicesAcrossUnitDims(op, element.at);
    AddChoice(element, op.operand(0),
              at ? *std::move(at) : SourceIndices(op, element.at), {});
  }
  for (const Use& operand : element.operands)
    operand.element->depth =
        std::max(operand.element->depth, element.depth + 1);
}

Use ElementGraph::DemandMoved(const Element& reader, Value value,
                              std::vector<Index> at,
                              std::vector<Index> guards) {
  const Scope* home = ScopeOf(at, reader.kernel->domain[0]);
  for (const Scope* left = reader.scope; left->depth > home->depth;
       left = left->parent) {
    for (const Index& variable : left->variables) {
      const Index runs = variable.AsAtom()->b - 1;
      if (!ProveNonNegative(runs)) guards.push_back(runs);
    }
  }
  return Demand(*reader.kernel, value, std::move(at), std::move(guards));
}

bool ElementGraph::AddChoice(Element& element, Value value,
                             std::vector<Index> at,
                             std::vector<Index> conditions) {
  if (AnyIsNegative(conditions)) return false;
  std::erase_if(conditions, ProveNonNegative);
  std::vector<Index> guards = element.guards;
  guards.insert(guards.end(), conditions.begin(), conditions.end());
  element.operands.push_back(
      DemandMoved(element, value, std::move(at), std::move(guards)));
  element.conditions.push_back(std::move(conditions));
  return element.conditions.back().empty();
}

void ElementGraph::ExpandConcatenate(Element& element) {
  const Op& op = *element.value.op();
  const int64_t axis = op.attributes().GetInt("dimension");
  std::vector<Index> at = element.at;
  for (const Value part : op.operands()) {
    const Index& size = part.dims()[axis];
    std::vector<Index> part_at = at;
    if (size == 1) part_at[axis] = 0;
    if (size != 0 && AddChoice(element, part, std::move(part_at),
                               {at[axis], size - 1 - at[axis]}))
      break;
    at[axis] = at[axis] - size;
  }
}

void ElementGraph::ExpandPad(Element& element) {
  const Op& op = *element.value.op();
  const std::vector<int64_t>& interior =
      op.attributes().GetInts("interior_padding");
  std::vector<Index> at = element.at;
  std::vector<Index> conditions;
  for (size_t d = 0; d < at.size(); ++d) {
    const int64_t period = interior.empty() ? 1 : interior[d] + 1;
    const Index offset =
        at[d] - op.attributes().GetIndexes("edge_padding_low")[d];
    at[d] = FloorDiv(offset, period);
    conditions.insert(conditions.end(),
                      {offset, (op.operand(0).dims()[d] - 1) * period - offset,
                       -Mod(offset, period)});
  }
  if (!AddChoice(element, op.operand(0), std::move(at), std::move(conditions)))
    AddChoice(element, op.operand(1), {}, {});
}

void ElementGraph::ExpandReindex(Element& element) {
  const Op& op = *element.value.op();
  const std::vector<Index>& variables = op.attributes().GetIndexes("variables");
  std::vector<Index> at = op.attributes().GetIndexes("at");
  std::vector<Index> conditions = op.attributes().GetIndexes("where");
  for (size_t d = 0; d < at.size(); ++d) {
    conditions.insert(conditions.end(),
                      {at[d], op.operand(0).dims()[d] - 1 - at[d]});
  }
  // The op's own variables have the best bounds. The element's position keeps
  // to them only where its guards hold, and those go with every demand.
  std::erase_if(conditions, ProveNonNegative);
  // Conditions are tested in order, so those on divisors come first.
  std::vector<Index> divisors;
  for (const char* name : {"at", "where"}) {
    for (const Index& index : op.attributes().GetIndexes(name))
      GuardDivisors(index, divisors);
  }
  std::erase_if(conditions, [&](const Index& condition) {
    return absl::c_linear_search(divisors, condition);
  });
  conditions.insert(conditions.begin(), divisors.begin(), divisors.end());
  Substitution substitution;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Atom& variable = *variables[i].AsAtom();
    if (i < element.at.size()) {
      substitution[variable.name] = element.at[i];
      continue;
    }
    const Index value = Bind(element, op.operands()[2 + i - element.at.size()]);
    substitution[variable.name] = Max(variable.a, Min(value, variable.b - 1));
    conditions.push_back(variable.b - 1 - variable.a);
  }
  for (Index& index : at) index = index.Substitute(substitution);
  for (Index& condition : conditions)
    condition = condition.Substitute(substitution);
  if (!AddChoice(element, op.operand(0), std::move(at),
                 std::move(conditions))) {
    AddChoice(element, op.operand(1), {}, {});
  }
}

Index ElementGraph::Bind(Element& reindex, Value values) {
  std::vector<Index> at =
      values.rank() == 0 ? std::vector<Index>() : reindex.at;
  // Seen through its broadcasts, the index is bound once for a whole slice.
  while (const Op* broadcast = values.DefinedBy(Opcode::kBroadcastInDim)) {
    at = SourceIndices(*broadcast, std::move(at));
    values = broadcast->operand(0);
  }
  const Use use = DemandMoved(reindex, values, std::move(at), reindex.guards);
  reindex.indices.push_back(use);
  Index& runtime = runtime_names_[{use.element, use.value}];
  if (runtime != 0) return runtime;
  const std::string name = function_.NewName("v");
  scope_of_variable_[name] = use.element->scope;
  reindex.kernel->bindings.emplace(name, use);
  return runtime = Index::Runtime(name);
}

void ElementGraph::ExpandReduce(Element& element, int stage) {
  const Op& op = *element.value.op();
  const int count = op.num_results();
  const std::vector<int64_t> axes = ReducedAxes(op);
  const std::vector<Index> extents = ReducedExtents(op);
  const auto demand_inputs = [&](absl::Span<const Index> reduced) {
    std::vector<Index> at = element.at;
    for (size_t i = 0; i < axes.size(); ++i)
      at.insert(at.begin() + axes[i], extents[i] == 1 ? 0 : reduced[i]);
    for (int i = 0; i < count; ++i)
      element.operands.push_back(
          Demand(*element.kernel, op.operand(i), at, element.guards));
  };
  for (int i = 0; i < count; ++i)
    element.operands.push_back(
        Demand(*element.kernel, op.operand(count + i), {}));
  if (const std::optional<int64_t> extent = UnrolledExtent(op)) {
    for (int64_t i = 0; i < *extent; ++i)
      demand_inputs(Delinearize(i, extents));
    return;
  }

  const auto is_serial = [](const Element& reduction) {
    return OrderOf(*reduction.value.op()) == ReductionOrder::kSerial;
  };
  const auto can_share = [&](const Scope* loop) {
    const auto spans = [](const Index& variable, const Index& extent) {
      return variable.AsAtom()->b == extent;
    };
    // One member's result could otherwise say where another is to be read.
    return loop->stage == stage &&
           RuntimeNames(*loop->members[0]) == RuntimeNames(element) &&
           std::equal(loop->variables.begin(), loop->variables.end(),
                      extents.begin(), extents.end(), spans) &&
           is_serial(*loop->members[0]) == is_serial(element);
  };
  std::vector<Scope*>& loops = element.scope->reductions;
  auto loop = std::find_if(loops.begin(), loops.end(), can_share);
  if (loop == loops.end())
    loop = loops.insert(loop, NewScope(element.scope, extents, "k"));
  element.loop = *loop;
  element.loop->stage = stage;
  element.loop->members.push_back(&element);
  element.scope->ends_loop = true;
  demand_inputs(element.loop->variables);
}

}  // namespace fusion

}  // namespace graft
