#include "graft/rewrite/schedule/dependence.h"

#include "graft/ir/inference.h"

namespace graft {

bool UsesRuntimeValue(const Op& op) {
  bool uses = false;
  op.attributes().ForEachIndex([&](const Index& index) {
    index.ForEachName(
        [&](const AtomPtr& atom) { uses |= atom->kind == Atom::kRuntime; });
  });
  return uses;
}

Dependence::Dependence(const Op& kernel) {
  bool has_bindings = false;
  kernel.region().Walk(
      [&](Op& op) { has_bindings |= op.Is(Opcode::kBindIndex); });
  if (!has_bindings) return;
  Names domain;
  for (const Index& variable : DeclaredVariables(kernel))
    domain.insert(variable.AsAtom()->name);
  absl::flat_hash_map<Value, Names> values;
  Visit(kernel.region(), domain, values);
}

// What a loop carries, or a local array holds, is taken to depend on all the
// loops around it.
void Dependence::Visit(const Block& block, const Names& enclosing,
                       absl::flat_hash_map<Value, Names>& values) {
  for (const Value argument : block.arguments()) values[argument] = enclosing;
  for (const Op& op : block) {
    Names names =
        op.num_regions() > 0 || op.Has(kAllocates) ? enclosing : Names();
    for (const Value operand : op.operands()) {
      const Names& sources = values[operand];
      names.insert(sources.begin(), sources.end());
    }
    op.attributes().ForEachIndex([&](const Index& index) {
      AddRuntimeSources(index, names);
      index.ForEachName([&](const AtomPtr& atom) {
        if (atom->kind == Atom::kVariable) names.insert(atom->name);
      });
    });
    if (op.Is(Opcode::kBindIndex))
      sources_[op.attributes().GetIndex("variable").AsAtom()->name] = names;
    for (int i = 0; i < op.num_regions(); ++i)
      Visit(op.region(i), names, values);
    for (const Value result : op.results())
      values[result] = op.num_regions() > 0 ? enclosing : names;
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

std::vector<std::string> Dependence::ThroughData(const Op& op) const {
  Names names;
  op.attributes().ForEachIndex(
      [&](const Index& index) { AddRuntimeSources(index, names); });
  return {names.begin(), names.end()};
}

}  // namespace graft
