#include "graft/rewrite/engine/dead_code.h"

#include <algorithm>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"

namespace graft {
namespace {

// The ops outside `op` whose results it or its regions use, once each.
std::vector<Op*> Feeders(Op& op) {
  std::vector<Op*> feeders;
  op.Walk([&](Op& user) {
    for (Value operand : user.operands()) {
      Op* outer = operand.op();
      while (outer != nullptr && outer != &op) outer = outer->parent();
      if (operand.op() && outer == nullptr) feeders.push_back(operand.op());
    }
  });
  std::sort(feeders.begin(), feeders.end());
  feeders.erase(std::unique(feeders.begin(), feeders.end()), feeders.end());
  return feeders;
}

// True for a loop on tensors that stores nowhere but in its own buffers.
bool OnlyFillsItsResults(const Op& op) {
  if (!op.Has(kLoop) || LoopView(op).outputs().empty() ||
      !WrittenBuffers(op).empty())
    return false;
  bool is_contained = true;
  op.region().Walk([&](Op& inner) {
    if (inner.Is(Opcode::kStore)) {
      const Value buffer = RootBuffer(inner.operand(1));
      is_contained &= IsDefinedIn(op.region(), buffer) &&
                      buffer.DefinedBy(Opcode::kGlobal) == nullptr;
    } else if (!inner.Is(Opcode::kBindIndex)) {
      is_contained &= !inner.Has(kHasEffects);
    }
  });
  return is_contained;
}

}  // namespace

bool IsDead(const Op& op) {
  return !op.HasUses() && !op.Has(kTerminator) &&
         (!op.Contains(kHasEffects) || OnlyFillsItsResults(op));
}

void RemoveDeadCode(Block& block) {
  // Backwards, so that each op is seen after all its users.
  for (Op* next = block.back(); next != nullptr;) {
    Op& op = *next;
    next = op.previous();
    if (IsDead(op)) {
      op.Erase();
    } else {
      for (int i = 0; i < op.num_regions(); ++i) RemoveDeadCode(op.region(i));
    }
  }
}

void EraseWithOrphans(Op& op, absl::FunctionRef<void(Op&)> on_erase) {
  std::vector<Op*> doomed = {&op};
  while (!doomed.empty()) {
    Op& victim = *doomed.back();
    doomed.pop_back();
    const std::vector<Op*> feeders = Feeders(victim);
    on_erase(victim);
    victim.Erase();
    for (Op* feeder : feeders) {
      if (IsDead(*feeder)) doomed.push_back(feeder);
    }
  }
}

}  // namespace graft
