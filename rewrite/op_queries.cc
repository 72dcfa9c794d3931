#include "graft/rewrite/op_queries.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"

namespace graft {

Op& HostAncestor(Op& op) {
  return IsHostLevel(*op.block()) ? op : HostAncestor(*op.parent());
}

Index AllocatedBytes(const Op& op) {
  Index bytes;
  for (int i = 0; i < op.num_regions(); ++i) {
    op.region(i).Walk([&](Op& inner) {
      if (inner.Is(Opcode::kAlloc))
        bytes = bytes + inner.result().type().Bytes();
    });
  }
  return bytes;
}

Value AccessedRoot(const Op& access) {
  return RootBuffer(access.operands().back());
}

Index AccessedOffset(const Op& access, const Substitution& substitution) {
  std::vector<Index> at = access.attributes().GetIndexes("at");
  for (Index& index : at) index = index.Substitute(substitution);
  return Linearize(at, access.operands().back().dims());
}

bool CanMultiplyExtents(const Op& loop, absl::Span<const Index> extents) {
  const auto may_be_negative = [&](const Index& extent) {
    for (const Value buffer : LoopView(loop).buffers()) {
      if (absl::c_linear_search(buffer.dims(), extent)) return false;
    }
    return !ProveNonNegative(extent);
  };
  return absl::c_count_if(extents, may_be_negative) <= 1;
}

bool AnyIsNegative(absl::Span<const Index> conditions) {
  return std::any_of(
      conditions.begin(), conditions.end(),
      [](const Index& condition) { return ProveAtMost(condition, -1); });
}

Value SelectorOf(const Op& control) {
  return control.Is(Opcode::kWhile) ? control.region(0).returned()[0]
                                    : control.operand(0);
}

bool MayHaveAlias(Value root) {
  return root.DefinedBy(Opcode::kGlobal) != nullptr;
}

absl::flat_hash_set<Value> ChangingBuffers(const Op& kernel) {
  absl::flat_hash_set<Value> roots;
  kernel.region().Walk([&](Op& op) {
    if (!IsAccess(op)) return;
    const Value root = AccessedRoot(op);
    if (op.Is(Opcode::kStore) || MayHaveAlias(root)) roots.insert(root);
  });
  return roots;
}

}  // namespace graft
