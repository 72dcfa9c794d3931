#include "graft/rewrite/merging/frozen_loops.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"

namespace graft {

namespace merging {
namespace {

// True if the body computes `copy` from what is carried just as the condition
// computes `original`.
bool IsSame(const Op& loop, Value original, Value copy) {
  std::vector<std::pair<Value, Value>> open = {{original, copy}};
  absl::flat_hash_set<std::pair<Value, Value>> seen;
  while (!open.empty()) {
    const auto [a, b] = open.back();
    open.pop_back();
    if (a == b || !seen.emplace(a, b).second) continue;
    if (a.block() != &loop.region(0) || b.block() != &loop.region(1) ||
        a.position() != b.position() || a.type() != b.type() ||
        (a.op() == nullptr) != (b.op() == nullptr))
      return false;
    if (a.op() == nullptr) continue;
    if (a.op()->opcode() != b.op()->opcode() || a.op()->num_regions() > 0 ||
        a.op()->Has(kAllocates) || a.op()->attributes() != b.op()->attributes())
      return false;
    for (int i = 0; i < a.op()->num_operands(); ++i)
      open.emplace_back(a.op()->operand(i), b.op()->operand(i));
  }
  return true;
}

bool StoresOutside(const Block& region) {
  bool stores = false;
  region.Walk([&](Op& op) {
    stores |= op.Is(Opcode::kStore) &&
              !IsDefinedIn(region, RootBuffer(op.operand(1)));
  });
  return stores;
}

bool Thaw(const Op& loop) {
  const Block& body = loop.region(1);
  if (StoresOutside(loop.region(0)) || StoresOutside(body)) return false;
  Value test = loop.region(0).returned()[0];
  // Simplifying has moved a negation from each select into its order.
  const Op* negation = test.DefinedBy(Opcode::kNot);
  if (negation != nullptr) test = negation->operand(0);
  const int if_live = negation != nullptr ? 2 : 1;
  Value proved;
  for (int i = 0; i < loop.num_operands(); ++i) {
    const Op* select = body.returned()[i].DefinedBy(Opcode::kSelect);
    if (select == nullptr || select->operand(3 - if_live) != body.argument(i) ||
        (select->operand(0) != proved &&
         !IsSame(loop, test, select->operand(0))))
      return false;
    proved = select->operand(0);
    body.back()->SetOperand(i, select->operand(if_live));
  }
  return true;
}

}  // namespace

bool ThawLoops(Op& kernel) {
  bool all_were_frozen = true;
  kernel.region().Walk([&](Op& op) {
    if (op.Is(Opcode::kWhile)) all_were_frozen &= Thaw(op);
  });
  return all_were_frozen;
}

}  // namespace merging

}  // namespace graft
