#include "graft/rewrite/schedule/dependence.h"

#include <utility>

#include "graft/ir/inference.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

bool RunsInOrder(const Op& op) {
  return op.Has(kControl) || (op.Has(kLoop) && op.num_results() > 0 &&
                              LoopView(op).combiner() == nullptr);
}

bool UsesRuntimeValue(const Op& op) {
  bool uses = false;
  op.attributes().ForEachIndex([&](const Index& index) {
    index.ForEachName(
        [&](const AtomPtr& atom) { uses |= atom->kind == Atom::kRuntime; });
  });
  return uses;
}

Dependence::Dependence(const Op& kernel) {
  bool is_needed = false;
  kernel.region().Walk([&](Op& op) {
    is_needed |= op.Is(Opcode::kBindIndex) || RunsInOrder(op);
  });
  Names domain;
  for (const Index& variable : DeclaredVariables(kernel))
    domain.insert(variable.AsAtom()->name);
  for (has_grown_ = is_needed; std::exchange(has_grown_, false);)
    Visit(kernel.region(), domain);
}

// What a reduction gives, or a local array holds, is taken to depend on all the
// loops around it.
void Dependence::Visit(const Block& block, const Names& enclosing) {
  for (const Op& op : block) {
    Names names;
    const auto note = [&](const Index& index) {
      AddRuntimeSources(index, names);
      index.ForEachName([&](const AtomPtr& atom) {
        if (atom->kind == Atom::kVariable) names.insert(atom->name);
      });
    };
    op.attributes().ForEachIndex(note);
    for (const Index& variable : DeclaredVariables(op))
      note(variable.AsAtom()->b);
    if (RunsInOrder(op)) {
      VisitCarrier(op, enclosing, names);
      continue;
    }
    if (op.num_regions() > 0 || op.Has(kAllocates))
      names.insert(enclosing.begin(), enclosing.end());
    for (const Value operand : op.operands()) {
      const Names& sources = values_[operand];
      names.insert(sources.begin(), sources.end());
    }
    if (op.Is(Opcode::kBindIndex))
      sources_[op.attributes().GetIndex("variable").AsAtom()->name] = names;
    for (int i = 0; i < op.num_regions(); ++i) {
      for (const Value argument : op.region(i).arguments())
        values_[argument] = names;
      Visit(op.region(i), names);
    }
    for (const Value result : op.results())
      values_[result] = op.num_regions() > 0 ? enclosing : names;
  }
}

// An operand, its arguments and its result are one variable, with one set of
// sources.
void Dependence::VisitCarrier(const Op& op, const Names& enclosing,
                              const Names& bounds) {
  Names inside = enclosing;
  inside.insert(bounds.begin(), bounds.end());
  for (int r = 0; r < op.num_regions(); ++r) {
    for (const Value argument : op.region(r).arguments())
      values_[argument] = Names(values_[op.result(argument.position())]);
    Visit(op.region(r), inside);
  }
  const bool is_branch = op.Is(Opcode::kCase) || op.Is(Opcode::kIf);
  const Names path = op.Has(kLoop) ? bounds : values_[SelectorOf(op)];
  for (int i = 0; i < op.num_results(); ++i) {
    Names names = path;
    const auto add = [&](Value source) { names.merge(Names(values_[source])); };
    add(op.result(i));
    if (!is_branch) add(op.operand(i));
    for (int r = is_branch ? 0 : op.num_regions() - 1; r < op.num_regions();
         ++r)
      add(op.region(r).returned()[i]);
    has_grown_ |= !is_branch && names.size() > values_[op.result(i)].size();
    values_[op.result(i)] = std::move(names);
  }
}

void Dependence::AddRuntimeSources(const Index& index, Names& names) const {
  if (sources_.empty()) return;
  index.ForEachName([&](const AtomPtr& atom) {
    const auto found = sources_.find(atom->name);
    if (found != sources_.end())
      names.insert(found->second.begin(), found->second.end());
  });
}

bool Dependence::Varies(const Index& index, const std::string& variable) const {
  Names names;
  AddRuntimeSources(index, names);
  return index.Uses(variable) || names.contains(variable);
}

bool Dependence::Varies(Value value, const std::string& variable) const {
  const auto found = values_.find(value);
  return found != values_.end() && found->second.contains(variable);
}

std::vector<std::string> Dependence::ThroughData(const Op& op) const {
  Names names;
  op.attributes().ForEachIndex(
      [&](const Index& index) { AddRuntimeSources(index, names); });
  return {names.begin(), names.end()};
}

}  // namespace graft
