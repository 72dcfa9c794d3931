// Simplifications of while, repeat and case.

#include "graft/ir/control_flow.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/divisors.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/rules/trip_count.h"

namespace graft {
namespace {

constexpr int64_t kMaxUnrolledTrips = 8;
constexpr int64_t kMaxUnrolledOps = 1000;

using Values = std::vector<Value>;

Block& BodyOf(const Op& loop) { return loop.region(loop.num_regions() - 1); }

Values Pick(absl::Span<const Value> values, absl::Span<const int> positions) {
  Values picked;
  picked.reserve(positions.size());
  for (const int position : positions) picked.push_back(values[position]);
  return picked;
}

// `values`, with `others` at the positions.
Values Overlay(Values values, absl::Span<const int> positions,
               absl::Span<const Value> others) {
  for (size_t i = 0; i < positions.size(); ++i)
    values[positions[i]] = others[i];
  return values;
}

Replacement Create(OpSpec spec, Builder& b) {
  const Op* op = b.Create(std::move(spec));
  if (op == nullptr) return b.status();
  return op->results();
}

// A region may spell its results' sizes otherwise than its op does.
Values InlineOnce(const Block& region, const Values& arguments, Builder& b) {
  Cloner cloner(b);
  cloner.set_renames_variables(true);
  Values results = cloner.Inline(region, arguments);
  for (int i = 0; i < std::ssize(results); ++i)
    results[i] = Reshape(results[i], region.parent()->result(i).shape());
  return results;
}

// ---- Loops.

// Which carried values reach a used result, the condition or an effect.
std::vector<bool> LiveCarries(const Op& loop) {
  const Block& body = BodyOf(loop);
  std::vector<bool> is_live(loop.num_operands());
  absl::flat_hash_set<const Op*> seen;
  Values needed;
  const auto need_op = [&](Op& op) {
    if (!seen.insert(&op).second) return;
    op.Walk([&](Op& part) {
      needed.insert(needed.end(), part.operands().begin(),
                    part.operands().end());
    });
  };
  for (Op& op : body) {
    if (op.Contains(kHasEffects)) need_op(op);
  }
  for (int i = 0; i < loop.num_operands(); ++i) {
    if (loop.result(i).HasUses() ||
        (loop.Is(Opcode::kWhile) && loop.region(0).argument(i).HasUses()))
      needed.push_back(body.argument(i));
  }
  while (!needed.empty()) {
    const Value value = needed.back();
    needed.pop_back();
    if (value.block() != &body) continue;
    if (value.op() != nullptr) {
      need_op(*value.op());
    } else if (!is_live[value.position()]) {
      is_live[value.position()] = true;
      needed.push_back(body.returned()[value.position()]);
    }
  }
  return is_live;
}

// A value that is dead or never changes stays at its first value.
Replacement DropCarries(const Match& m, Builder& b) {
  const Op& loop = m.root();
  const Block& body = BodyOf(loop);
  const std::vector<bool> is_live = LiveCarries(loop);
  std::vector<int> kept;
  for (int i = 0; i < loop.num_operands(); ++i) {
    const Value next = body.returned()[i];
    if (is_live[i] && next != body.argument(i) && next != loop.operand(i))
      kept.push_back(i);
  }
  if (std::ssize(kept) == loop.num_operands())
    return Decline("each carried value is needed, and changes");

  OpSpec spec = {loop.opcode(), Pick(loop.operands(), kept), loop.attributes()};
  for (int i = 0; i < loop.num_regions(); ++i) {
    const Block& region = loop.region(i);
    spec.regions.push_back(
        b.Region(TypesOf(spec.operands), [&](absl::Span<const Value> carried) {
          const Values returned =
              Cloner(b).Inline(region, Overlay(loop.operands(), kept, carried));
          return &region == &body ? Pick(returned, kept) : returned;
        }));
  }
  const Op* made = b.Create(std::move(spec));
  if (made == nullptr) return b.status();
  return Overlay(loop.operands(), kept, made->results());
}

// In a hand-written loop, a divisor that is not positive fails the call.
bool MayFailToDivide(const Op& op) {
  if (!op.Is(Opcode::kIndexValue) || IsHostLevel(*op.block())) return false;
  std::vector<Index> guards;
  GuardDivisors(op.attributes().GetIndex("value"), guards);
  return !guards.empty();
}

// An op that can neither fail nor run forever may also run when the loop
// doesn't.
bool IsInvariant(Op& op, const absl::flat_hash_set<const Op*>& invariants) {
  if (op.Has(kTerminator) || MayFailToDivide(op) ||
      op.Contains(kHasEffects | kReadsMemory | kAllocates | kControl | kLoop))
    return false;
  bool is_invariant = true;
  const auto note_name = [&](const AtomPtr& atom) {
    is_invariant &= atom->kind != Atom::kRuntime;
  };
  op.Walk([&](Op& part) {
    for (const Value operand : part.operands()) {
      is_invariant &=
          operand.block() != op.block() || invariants.contains(operand.op());
    }
    part.attributes().ForEachIndex(
        [&](const Index& index) { index.ForEachName(note_name); });
  });
  return is_invariant;
}

Replacement HoistInvariants(const Match& m, Builder& b) {
  const Op& loop = m.root();
  Cloner cloner(b);
  absl::flat_hash_set<const Op*> invariants;
  for (int i = 0; i < loop.num_regions(); ++i) {
    for (Op& op : loop.region(i)) {
      if (!IsInvariant(op, invariants)) continue;
      invariants.insert(&op);
      cloner.Clone(op);
    }
  }
  if (invariants.empty()) return Decline("no op is invariant");
  cloner.set_hook([&](Op& op) { return invariants.contains(&op); });
  b.set_location(loop.location());
  OpSpec spec = {loop.opcode(), loop.operands(), loop.attributes()};
  for (int i = 0; i < loop.num_regions(); ++i)
    spec.regions.push_back(cloner.CloneRegion(loop.region(i)));
  return Create(std::move(spec), b);
}

Replacement CountTrips(const Match& m, Builder& b) {
  const Op& loop = m.root();
  const Tensor* holds = ConstantOf(loop.region(0).returned()[0]);
  if (holds != nullptr && holds->GetInteger(0) == 0 &&
      loop.region(0).front()->Has(kTerminator))
    return loop.operands();
  const std::optional<Index> count = TripCount(loop);
  if (!count) return Decline("its trips can't be counted");
  OpSpec spec = {Opcode::kRepeat, loop.operands(), {{"count", *count}}};
  spec.regions.push_back(Cloner(b).CloneRegion(BodyOf(loop)));
  return Create(std::move(spec), b);
}

Replacement Unroll(const Match& m, Builder& b) {
  const Op& loop = m.root();
  const Index& count = loop.attributes().GetIndex("count");
  if (!count.is_constant() || count.constant() > kMaxUnrolledTrips)
    return Decline("it may have many trips");
  if (count.constant() > 1) {
    int64_t ops = 0;
    // Such a reduction is compiled in several variants.
    bool reduces_any_size = false;
    loop.region().Walk([&](Op& op) {
      ++ops;
      reduces_any_size |=
          op.Is(Opcode::kReduce) && !op.operand(0).shape().StaticDims();
    });
    if (reduces_any_size || ops * count.constant() > kMaxUnrolledOps)
      return Decline("its body is large");
    if (loop.Contains(kHasEffects)) return Decline("its trips would not fuse");
  }
  Values carried = loop.operands();
  for (int64_t trip = 0; trip < count.constant() && b.ok(); ++trip)
    carried = InlineOnce(loop.region(), carried, b);
  return carried;
}

// ---- Branches.

Replacement InlineKnownBranch(const Match& m, Builder& b) {
  const Op& op = m.root();
  const int last = op.num_regions() - 1;
  const Tensor* constant = ConstantOf(op.operand(0));
  if (constant == nullptr && last > 0) return Decline("the index is not known");
  const absl::int128 index = constant ? constant->GetInteger(0) : 0;
  return InlineOnce(
      op.region(index < 0 || index > last ? last : static_cast<int>(index)), {},
      b);
}

// The outer value that every branch returns at the position, if there is one.
Value CommonResult(const Op& op, int position) {
  const Value first = op.region(0).returned()[position];
  for (int i = 1; i < op.num_regions(); ++i) {
    if (op.region(i).returned()[position] != first) return {};
  }
  return first.block() != &op.region(0) ? first : Value();
}

Replacement DropResults(const Match& m, Builder& b) {
  const Op& op = m.root();
  std::vector<int> kept;
  Values results;
  for (int i = 0; i < op.num_results(); ++i) {
    Value& result = results.emplace_back(CommonResult(op, i));
    if (result) continue;
    if (op.result(i).HasUses()) {
      kept.push_back(i);
    } else {
      result = b.Full(op.result(i).type(), 0);
    }
  }
  if (kept.size() == results.size()) return Decline("each result is needed");
  OpSpec spec = {Opcode::kCase, op.operands()};
  for (int i = 0; i < op.num_regions(); ++i) {
    spec.regions.push_back(b.Region(
        {}, [&](auto) { return Pick(Cloner(b).Inline(op.region(i)), kept); }));
  }
  const Op* made = b.Create(std::move(spec));
  if (made == nullptr) return b.status();
  return Overlay(std::move(results), kept, made->results());
}

}  // namespace

std::vector<Rule> ControlFlowRules() {
  const Pattern control = Pattern::Having(kControl);
  const Condition is_loop = {
      "it is a loop", [](const Match& m) { return IsHostLoop(m.root()); }};
  return {
      Rule("drop-carries", control, DropCarries).If(is_loop),
      Rule("hoist-invariants", control, HoistInvariants).If(is_loop),
      Rule("count-trips", Opcode::kWhile, CountTrips),
      Rule("unroll", Opcode::kRepeat, Unroll),
      Rule("known-branch", Opcode::kCase, InlineKnownBranch),
      Rule("drop-results", Opcode::kCase, DropResults),
  };
}

}  // namespace graft
