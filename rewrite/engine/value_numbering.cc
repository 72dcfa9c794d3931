#include "graft/rewrite/engine/value_numbering.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"

namespace graft {
namespace {

bool CanMerge(const Op& op) {
  if (op.num_results() == 0 || op.Contains(kHasEffects | kAllocates)) {
    return false;
  }
  if (!op.Contains(kReadsMemory)) return true;
  return op.num_regions() == 0 &&
         std::all_of(op.operands().begin(), op.operands().end(), IsReadOnly);
}

// The innermost op around `op` that outer values stay out of, if any.
const Op* Enclosure(const Op& op) {
  if (IsHostLevel(*op.block())) return nullptr;
  const Op* outer = op.parent();
  while (!IsHostLevel(*outer->block()) && !outer->Has(kScheduled)) {
    outer = outer->parent();
  }
  return outer;
}

// Compares two ops up to the identity of the values that their regions define.
class Comparison {
 public:
  bool SameOp(const Op& a, const Op& b) {
    if (a.opcode() != b.opcode() || a.num_regions() != b.num_regions() ||
        !SameOperands(a, b) || !(a.attributes() == b.attributes()) ||
        TypesOf(a.results()) != TypesOf(b.results())) {
      return false;
    }
    for (int i = 0; i < a.num_regions(); ++i) {
      if (!SameBlock(a.region(i), b.region(i))) return false;
    }
    return true;
  }

 private:
  bool SameOperands(const Op& a, const Op& b) const {
    std::vector<Value> operands = a.operands();
    for (Value& operand : operands) {
      const auto twin = twins_.find(operand);
      if (twin != twins_.end()) operand = twin->second;
    }
    if (operands == b.operands()) return true;
    std::reverse(operands.begin(), operands.end());
    return a.Has(kCommutative) && operands == b.operands();
  }

  bool SameBlock(const Block& a, const Block& b) {
    if (TypesOf(a.arguments()) != TypesOf(b.arguments())) return false;
    Pair(a.arguments(), b.arguments());
    const Op* x = a.front();
    const Op* y = b.front();
    for (; x && y && SameOp(*x, *y); x = x->next(), y = y->next()) {
      Pair(x->results(), y->results());
    }
    return !x && !y;
  }

  void Pair(absl::Span<const Value> a, absl::Span<const Value> b) {
    for (size_t i = 0; i < a.size(); ++i) twins_[a[i]] = b[i];
  }

  absl::flat_hash_map<Value, Value> twins_;
};

}  // namespace

size_t ValueNumbering::Hash::operator()(Op* op) const {
  size_t hash = 0;
  if (op->Has(kCommutative)) {
    for (Value operand : op->operands()) hash += absl::HashOf(operand);
  } else {
    hash = absl::HashOf(op->operands());
  }
  for (int i = 0; i < op->num_regions(); ++i) {
    op->region(i).Walk([&](Op& part) {
      hash = absl::HashOf(hash, part.opcode(), part.attributes().Hash());
      // Branches on one index may differ only in the outer values they use.
      for (Value operand : part.operands()) {
        if (!IsDefinedIn(op->region(i), operand)) hash += absl::HashOf(operand);
      }
    });
  }
  return absl::HashOf(hash, op->opcode(), op->attributes().Hash(),
                      op->result().dims(), Enclosure(*op));
}

bool ValueNumbering::Equivalent::operator()(const Op* a, const Op* b) const {
  return a == b ||
         (Enclosure(*a) == Enclosure(*b) && Comparison().SameOp(*a, *b));
}

const Op* ValueNumbering::FindOrAdd(Op& op) {
  if (!CanMerge(op)) return nullptr;
  const auto [entry, is_new] = known_.insert(&op);
  return is_new ? nullptr : *entry;
}

void ValueNumbering::Forget(Op& op) {
  if (known_.empty() || !CanMerge(op)) return;
  const auto entry = known_.find(&op);
  if (entry != known_.end() && *entry == &op) known_.erase(entry);
}

}  // namespace graft
