#include "graft/rewrite/fusion/bufferize_control.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/rewrite/fusion/buffer_views.h"
#include "graft/rewrite/fusion/frozen_loops.h"
#include "graft/rewrite/fusion/fusion_plan.h"

namespace graft::fusion {
namespace {

constexpr int kMaxRecomputedDepth = 4;

// True if computing the value in each trip costs less than loading it: it is
// made of constants, iotas and broadcasts by a few plain ops.
bool IsBestRecomputed(Value value, int depth) {
  const Op* op = value.op();
  if (op == nullptr || !IsFusible(*op)) return false;
  if (op->num_operands() == 0) return true;
  if (depth >= kMaxRecomputedDepth || value.rank() == 0) return false;
  if (op->Is(Opcode::kBroadcastInDim)) return true;
  const bool is_plain = op->Has(kElementwise)
                            ? !op->Has(kCostly)
                            : op->Has(kMovesData) && op->num_operands() == 1;
  return is_plain && std::all_of(op->operands().begin(), op->operands().end(),
                                 [&](Value operand) {
                                   return operand.type().is_scalar() ||
                                          IsBestRecomputed(operand, depth + 1);
                                 });
}

// Copies one region of `op`, at the builder's place.
class RegionCopier {
 public:
  RegionCopier(Op& op, Builder& b) : op_(op), b_(b), cloner_(b) {}

  std::vector<Value> Run(const Block& region, absl::Span<const Value> homes) {
    std::vector<Value> arguments;
    for (const Value home : homes.first(region.arguments().size()))
      arguments.push_back(b_.Make({Opcode::kToTensor, {home}}));
    region.Walk([&](Op& user) {
      for (const Value operand : user.operands()) {
        if (!operand.type().is_buffer && !IsDefinedIn(region, operand))
          Capture(operand, 0);
      }
    });
    return cloner_.Inline(region, arguments);
  }

 private:
  void Capture(Value value, int depth) {
    if (cloner_(value) != value) return;
    if (IsBestRecomputed(value, depth)) {
      for (const Value operand : value.op()->operands())
        Capture(operand, depth + 1);
      return cloner_.Clone(*value.op());
    }
    Block& inside = b_.block();
    b_.SetInsertionPoint(*op_.block(), &op_);
    const Value buffer = b_.Make({Opcode::kToBuffer, {value}});
    b_.SetInsertionPoint(inside);
    const Value contents = b_.Make({Opcode::kToTensor, {buffer}});
    contents.set_name(value.name());
    cloner_.Map(value, contents);
  }

  Op& op_;
  Builder& b_;
  Cloner cloner_;
};

Value InBuffer(Value value, Builder& b) {
  return value.type().is_buffer ? value : b.Make({Opcode::kToBuffer, {value}});
}

// Each next is a buffer that the region may give away. What is in memory
// already is copied, and copy elision sees whether that is needed.
void AddPendingSwaps(absl::Span<const Value> homes, std::vector<Value> nexts,
                     Builder& b) {
  if (!b.ok()) return;
  absl::flat_hash_set<Value> claimed;
  for (Value& next : nexts) {
    const Value stored = BeforeReshapes(next);
    const bool is_fresh = stored.op() != nullptr && IsFusible(*stored.op()) &&
                          claimed.insert(stored).second;
    next = b.Make({is_fresh ? Opcode::kToBuffer : Opcode::kCopy, {next}});
  }
  for (size_t i = 0; i < homes.size() && b.ok(); ++i)
    b.block().Insert(nullptr, {Opcode::kSwap, {homes[i], nexts[i]}},
                     b.location());
}

Value MakeHome(const Op& op, int position, Builder& b) {
  const Value home =
      IsHostLoop(op)
          ? b.Make({Opcode::kCopy, {op.operand(position)}})
          : b.Alloc(op.result(position).type(),
                    {{"uninitialized", true}, {"reason", "a branch makes it"}});
  home.set_name(op.result(position).name());
  return home;
}

// A branch can compute a result in its home, which holds nothing yet.
void ComputeInHomes(Block& branch, Builder& b) {
  for (const Op& op : branch) {
    if (!op.Is(Opcode::kSwap)) continue;
    const Value next = RootBuffer(op.operand(1));
    if (next.block() != &branch) continue;
    b.SetInsertionPoint(branch, next.op());
    const Value home = ViewAs(op.operand(0), next.type(), b);
    if (home) next.ReplaceAllUsesWith(home);
  }
}

}  // namespace

absl::Status BufferizeControl(Op& op) {
  Builder b(op);
  std::vector<Value> homes(op.num_results());
  for (int i = 0; i < op.num_results(); ++i) homes[i] = MakeHome(op, i, b);
  OpSpec spec = {op.opcode(), {}, op.attributes()};
  spec.attributes.Erase("freezes");
  if (op.Is(Opcode::kWhile) && FreezesFinishedElements(op))
    spec.attributes.Set("freezes", true);
  if (!IsHostLoop(op)) spec.operands = {InBuffer(op.operand(0), b)};
  for (int i = 0; i < op.num_regions(); ++i) {
    spec.regions.push_back(b.Region({}, [&](auto) -> std::vector<Value> {
      std::vector<Value> returned =
          RegionCopier(op, b).Run(op.region(i), homes);
      b.set_location(op.location());
      if (op.Is(Opcode::kWhile) && i == 0) return {InBuffer(returned[0], b)};
      AddPendingSwaps(homes, std::move(returned), b);
      return {};
    }));
  }
  b.Create(std::move(spec));
  for (int i = 0; i < op.num_results(); ++i) {
    const Value result = b.Make({Opcode::kToTensor, {homes[i]}});
    if (result) op.result(i).ReplaceAllUsesWith(result);
  }
  if (b.ok()) op.Erase();
  return b.status();
}

absl::Status SettleSwaps(Block& region) {
  Builder b(*region.back());
  if (region.parent()->Is(Opcode::kCase)) ComputeInHomes(region, b);
  std::vector<std::pair<Value, Value>> moves;
  for (Op& op : region) {
    if (!op.Is(Opcode::kSwap)) continue;
    moves.emplace_back(RootBuffer(op.operand(0)), RootBuffer(op.operand(1)));
    op.Erase();
  }
  // Contents go by the name of the buffer that they started in.
  absl::flat_hash_map<Value, Value> contents_of;
  absl::flat_hash_map<Value, Value> place_of;
  b.SetInsertionPoint(region, region.back());
  for (const auto& [home, next] : moves) {
    const Value place = place_of.try_emplace(next, next).first->second;
    if (place == home) continue;
    b.Create({Opcode::kSwap, {home, place}});
    const Value displaced = contents_of.try_emplace(home, home).first->second;
    contents_of[place] = displaced;
    place_of[displaced] = place;
  }
  return b.status();
}

}  // namespace graft::fusion
