#include "graft/rewrite/fusion/buffer_uses.h"

#include "absl/algorithm/container.h"
#include "graft/ir/control_flow.h"
#include "graft/rewrite/op_queries.h"

namespace graft::fusion {

std::vector<Op*> HostUsers(Value buffer) {
  std::vector<Op*> users;
  for (Op* user : buffer.Users()) {
    if (user->Is(Opcode::kView)) {
      for (Op* other : HostUsers(user->result())) users.push_back(other);
      continue;
    }
    users.push_back(&HostAncestor(*user));
  }
  return users;
}

Footprint::Footprint(Op& root) {
  root.Walk([&](Op& op) {
    if (op.Is(Opcode::kView)) return;
    for (const Value operand : op.operands()) {
      if (operand.type().is_buffer && IsHostBuffer(operand))
        used.insert(RootBuffer(operand));
    }
    for (const Value buffer : WrittenBuffers(op)) {
      if (IsHostBuffer(buffer)) written.insert(RootBuffer(buffer));
    }
  });
}

bool Footprint::Overwrites(const Footprint& other) const {
  return absl::c_any_of(
      written, [&](Value buffer) { return other.used.contains(buffer); });
}

bool Footprint::HasGlobal() const { return absl::c_any_of(used, MayHaveAlias); }

std::optional<Layout> Layout::Of(const Op& kernel, const Op& access) {
  const Index offset = AccessedOffset(access);
  Layout layout;
  std::vector<LoopDim> dims = LoopView(kernel).dims();
  while (!dims.empty()) {
    const auto next = absl::c_find_if(dims, [&](const LoopDim& dim) {
      return dim.is_parallel() && dim.lower() == 0 && dim.step == 1 &&
             dim.upper().IsSize() &&
             offset.StrideOf(dim.name()) == Product(layout.extents);
    });
    if (next == dims.end()) return std::nullopt;
    layout.variables.insert(layout.variables.begin(), next->variable);
    layout.extents.insert(layout.extents.begin(), next->upper());
    dims.erase(next);
  }
  if (!CanMultiplyExtents(kernel, layout.extents) ||
      offset != Linearize(layout.variables, layout.extents) ||
      Product(layout.extents) != AccessedRoot(access).shape().NumElements())
    return std::nullopt;
  return layout;
}

Substitution Layout::IterationFor(const Op& access) const {
  const std::vector<Index> at = Delinearize(AccessedOffset(access), extents);
  Substitution iteration;
  for (size_t d = 0; d < at.size(); ++d)
    iteration[variables[d].AsAtom()->name] = at[d];
  return iteration;
}

}  // namespace graft::fusion
