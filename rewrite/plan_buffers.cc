#include "graft/rewrite/plan_buffers.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Looking further back would make planning quadratic.
constexpr size_t kMaxCandidates = 32;
constexpr int64_t kLeastBorrowedBytes = 1 << 12;

// Steps count kernels and library calls in program order, through all variants.
struct Life {
  const Type& type() const { return alloc->result().type(); }

  Op* alloc;  // Null once it has its place.
  int first_step = -1;
  int last_step = -1;
  bool is_swapped = false;
  bool is_output = false;  // It leaves the function, in the caller's memory.
};

struct Slot {
  Index bytes;
  std::vector<Op*> tenants = {};
};

class LifeFinder {
 public:
  // In the order of their first steps.
  std::vector<Life> Run(const Block& body) && {
    Visit(body);
    return std::move(lives_);
  }

 private:
  void Visit(const Block& block) {
    for (Op& op : block) {
      if (op.Is(Opcode::kAlloc) && op.attributes().GetBool("uninitialized")) {
        scratch_.insert(op.result());
      } else if (IsHostLoop(op)) {
        VisitLoop(op);
      } else if (op.Is(Opcode::kWhen) || op.Is(Opcode::kCase)) {
        Touch(op);
        for (int i = 0; i < op.num_regions(); ++i) Visit(op.region(i));
      } else if (!op.Is(Opcode::kView)) {
        op.Walk([&](Op& inner) { Touch(inner); });
        ++step_;
      }
    }
  }

  // An outer buffer lives through the whole loop, for the next trip may need
  // it.
  void VisitLoop(Op& loop) {
    std::vector<size_t> outer;
    loop.Walk([&](Op& op) { Touch(op, &outer); });
    for (int i = 0; i < loop.num_regions(); ++i) Visit(loop.region(i));
    for (const size_t position : outer) lives_[position].last_step = step_;
    ++step_;
  }

  void Touch(const Op& op, std::vector<size_t>* touched = nullptr) {
    for (const Value operand : op.operands()) {
      const Value root = RootBuffer(operand);
      if (!scratch_.contains(root)) continue;
      const auto [entry, is_new] = positions_.try_emplace(root, lives_.size());
      if (is_new) lives_.push_back({root.op(), step_});
      lives_[entry->second].last_step = step_;
      if (touched != nullptr) touched->push_back(entry->second);
      lives_[entry->second].is_swapped |= op.Is(Opcode::kSwap);
      lives_[entry->second].is_output |= op.Is(Opcode::kToTensor);
    }
  }

  absl::flat_hash_set<Value> scratch_;
  absl::flat_hash_map<Value, size_t> positions_;
  std::vector<Life> lives_;
  int step_ = 0;
};

// The smallest free slot that is sure to be large enough, or else the largest
// that is sure to be too small. A slot of unrelated size would only complicate
// the sizes.
std::vector<int>::iterator BestFit(std::vector<int>& free,
                                   const std::vector<Slot>& slots,
                                   const Index& bytes) {
  auto fitting = free.end();
  auto growing = free.end();
  for (auto it =
           free.end() - static_cast<int>(std::min(free.size(), kMaxCandidates));
       it != free.end(); ++it) {
    const Index& size = slots[*it].bytes;
    if (ProveAtMost(bytes, size)) {
      if (fitting == free.end() || ProveAtMost(size, slots[*fitting].bytes))
        fitting = it;
    } else if (ProveAtMost(size, bytes) &&
               (growing == free.end() ||
                ProveAtMost(slots[*growing].bytes, size))) {
      growing = it;
    }
  }
  return fitting != free.end() ? fitting : growing;
}

// A variant's scratch stays in it, so that other sizes don't pay for it.
bool CanShare(const Life& life) {
  return life.alloc != nullptr && !life.is_output &&
         IsHostLevel(*life.alloc->block());
}

// The lives that may share slots. Slots that change places must be of one size.
std::map<std::string, std::vector<Life>> Pools(absl::Span<const Life> lives) {
  std::map<std::string, std::vector<Life>> pools;
  for (const Life& life : lives) {
    if (!CanShare(life)) continue;
    const Index bytes = life.type().Bytes();
    pools[life.is_swapped ? bytes.ToString() : ""].push_back(life);
  }
  return pools;
}

std::vector<Slot> AssignSlots(absl::Span<const Life> lives) {
  std::vector<Slot> slots;
  std::vector<int> free;
  std::multimap<int, int> busy;  // Slots by their tenant's last step.
  for (const Life& life : lives) {
    for (; !busy.empty() && busy.begin()->first < life.first_step;
         busy.erase(busy.begin()))
      free.push_back(busy.begin()->second);
    const Index bytes = life.type().Bytes();
    int slot = static_cast<int>(slots.size());
    if (const auto best = BestFit(free, slots, bytes); best != free.end()) {
      slot = *best;
      free.erase(best);
      slots[slot].bytes = Max(slots[slot].bytes, bytes);
    } else {
      slots.push_back({bytes});
    }
    slots[slot].tenants.push_back(life.alloc);
    busy.emplace(life.last_step, slot);
  }
  return slots;
}

absl::Status MoveInto(Value memory, Op& tenant) {
  Builder b(tenant);
  const Value view =
      b.Make({Opcode::kView, {memory}, {}, {tenant.result().type()}});
  GRAFT_RETURN_IF_ERROR(b.status());
  view.set_name(tenant.result().name());
  for (Op* user : tenant.result().Users()) {
    if (user->Is(Opcode::kSwap))
      user->SetOperand(user->operand(0) == tenant.result() ? 0 : 1, memory);
  }
  tenant.result().ReplaceAllUsesWith(view);
  tenant.Erase();
  return absl::OkStatus();
}

absl::Status Share(const Slot& slot, Function& function) {
  if (slot.tenants.size() == 1) return absl::OkStatus();
  Builder b(*function.body().front());
  const Value memory = b.Alloc(Type::Ranked(ElementType::kU8, {slot.bytes}),
                               {{"uninitialized", true}});
  GRAFT_RETURN_IF_ERROR(b.status());
  for (Op* tenant : slot.tenants)
    GRAFT_RETURN_IF_ERROR(MoveInto(memory, *tenant));
  return absl::OkStatus();
}

// A buffer's memory, which is idle outside its own life. An output's life has
// no end.
class Lender {
 public:
  explicit Lender(const Life& owner)
      : owner_(owner.alloc),
        is_output_(owner.is_output),
        taken_({{owner.first_step, is_output_ ? INT_MAX : owner.last_step}}) {}

  // The caller aligns an output only to its own elements, or to their parts.
  bool HasRoomFor(const Life& life) const {
    const Type& type = owner_->result().type();
    const auto next = taken_.upper_bound(life.last_step);
    return (next == taken_.begin() ||
            std::prev(next)->second < life.first_step) &&
           (!is_output_ || ByteWidth(RealPartOf(life.type().element)) <=
                               ByteWidth(RealPartOf(type.element))) &&
           ProveAtMost(life.type().Bytes(), type.Bytes());
  }

  absl::Status Take(Life& life) {
    taken_.emplace(life.first_step, life.last_step);
    Op& front = *owner_->block()->function().body().front();
    if (&front != owner_) owner_->MoveBefore(front);
    return MoveInto(owner_->result(), *std::exchange(life.alloc, nullptr));
  }

 private:
  Op* owner_;
  bool is_output_;
  std::map<int, int> taken_;  // The last step of each life, by its first.
};

// Puts buffers, the largest first, each into the smallest output with room, or
// else into a larger buffer. A small one is better off in a slot, which is
// aligned to cache lines. Symbolic sizes have no order, so only outputs of such
// sizes lend.
absl::Status Borrow(std::vector<Life>& lives, const Block& body) {
  std::multimap<int64_t, Life*, std::greater<>> by_size;
  for (Life& life : lives) {
    const Index size = life.type().Bytes();
    const int64_t bytes = size.is_constant() ? size.constant() : INT64_MAX;
    if (bytes >= kLeastBorrowedBytes && !life.is_swapped)
      by_size.emplace(bytes, &life);
  }
  std::deque<Lender> lenders;  // In the order in which they are asked.
  for (const auto& [bytes, life] : by_size) {
    if (life->is_output && life->alloc->block() == &body &&
        lenders.size() < kMaxCandidates)
      lenders.emplace_front(*life);
  }
  for (const auto& entry : by_size) {
    Life& life = *entry.second;
    if (!CanShare(life)) continue;
    const auto lender =
        std::find_if(lenders.begin(), lenders.end(),
                     [&](const Lender& one) { return one.HasRoomFor(life); });
    if (lender != lenders.end()) {
      GRAFT_RETURN_IF_ERROR(lender->Take(life));
    } else if (life.type().Bytes().is_constant() &&
               lenders.size() < 2 * kMaxCandidates) {
      lenders.emplace_back(life);
      life.alloc = nullptr;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PlanBuffers(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    std::vector<Life> lives = LifeFinder().Run(function->body());
    GRAFT_RETURN_IF_ERROR(Borrow(lives, function->body()));
    for (const auto& [size, pool] : Pools(lives)) {
      for (const Slot& slot : AssignSlots(pool))
        GRAFT_RETURN_IF_ERROR(Share(slot, *function));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
