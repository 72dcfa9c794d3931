#include "graft/rewrite/fusion/frozen_loops.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/combiner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

namespace fusion {
namespace {

// Bools, seen through the ops that only spread or negate them.
struct Test {
  Value value;
  bool is_negated = false;
};

Test Uncover(Value value) {
  Test test = {value};
  for (const Op* op; (op = test.value.op()) != nullptr;
       test.value = op->operand(0)) {
    if (!op->Is(Opcode::kBroadcastInDim) && !op->Is(Opcode::kReshape) &&
        !op->Is(Opcode::kNot))
      break;
    test.is_negated ^= op->Is(Opcode::kNot);
  }
  return test;
}

// Whether the body computes a value from what is carried just as the condition
// computes another.
class Likeness {
 public:
  explicit Likeness(const Op& loop)
      : blocks_({{&loop.region(0), &loop.region(1)}}) {}

  bool Holds(Value original, Value copy) {
    for (open_ = {{original, copy}}; !open_.empty();) {
      const auto [a, b] = open_.back();
      open_.pop_back();
      if (a != b && seen_.emplace(a, b).second && !Step(a, b)) return false;
    }
    return true;
  }

 private:
  bool Step(Value a, Value b) {
    if (!blocks_.contains({a.block(), b.block()}) ||
        a.position() != b.position() || a.type() != b.type())
      return false;
    const Op* x = a.op();
    const Op* y = b.op();
    if (x == nullptr || y == nullptr) return x == y;
    if (x->opcode() != y->opcode() || x->attributes() != y->attributes() ||
        x->num_operands() != y->num_operands() ||
        x->num_regions() != y->num_regions() ||
        x->Contains(kAllocates | kReadsMemory | kHasEffects))
      return false;
    Pair(x->operands(), y->operands());
    for (int i = 0; i < x->num_regions(); ++i) {
      blocks_.emplace(&x->region(i), &y->region(i));
      Pair(x->region(i).returned(), y->region(i).returned());
    }
    return true;
  }

  void Pair(absl::Span<const Value> a, absl::Span<const Value> b) {
    for (size_t i = 0; i < a.size() && i < b.size(); ++i)
      open_.emplace_back(a[i], b[i]);
  }

  absl::flat_hash_set<std::pair<const Block*, const Block*>> blocks_;
  absl::flat_hash_set<std::pair<Value, Value>> seen_;
  std::vector<std::pair<Value, Value>> open_;
};

bool WritesOutside(const Block& region) {
  bool writes = false;
  region.Walk([&](Op& op) {
    for (const Value buffer : WrittenBuffers(op)) {
      const Value root = RootBuffer(buffer);
      writes |= !IsDefinedIn(region, root) || MayHaveAlias(root);
    }
  });
  return writes;
}

}  // namespace

bool FreezesFinishedElements(const Op& loop) {
  const Block& body = loop.region(1);
  const Op* any = loop.region(0).returned()[0].DefinedBy(Opcode::kReduce);
  if (any == nullptr || any->num_results() != 1 ||
      CombiningOp(any->region(), 0) != Opcode::kOr ||
      WritesOutside(loop.region(0)) || WritesOutside(body))
    return false;
  const Test goes_on = Uncover(any->operand(0));
  Likeness likeness(loop);
  for (int i = 0; i < loop.num_operands(); ++i) {
    const Op* select = body.returned()[i].DefinedBy(Opcode::kSelect);
    if (select == nullptr) return false;
    const Test test = Uncover(select->operand(0));
    const int if_finished = test.is_negated == goes_on.is_negated ? 2 : 1;
    if (select->operand(if_finished) != body.argument(i) ||
        !likeness.Holds(goes_on.value, test.value))
      return false;
  }
  return true;
}

}  // namespace fusion

}  // namespace graft
