#include "graft/rewrite/schedule/local_arrays.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

// A loop over so few elements is unrolled, by the schedule or by NVRTC.
constexpr int64_t kTinyArray = 8;

Split SplitOf(const Op& loop, const Schedule& schedule) {
  const std::vector<Index> variables = DeclaredVariables(loop);
  if (!loop.Has(kLoop) || variables.empty()) return {};
  const auto found = schedule.splits.find(variables.back().AsAtom()->name);
  return found != schedule.splits.end() ? found->second : Split();
}

// False for scratch memory, even that of one variant, which is not host-level.
bool IsMadeInKernel(Value buffer) {
  for (const Op* outer = RootBuffer(buffer).DefinedBy(Opcode::kAlloc);
       outer != nullptr; outer = outer->parent()) {
    if (outer->Has(kLoop)) return true;
  }
  return false;
}

// Gives `array` a place in a shared array for `points` points of the domain.
// `place` maps an offset in the one to an offset in the other.
absl::Status MoveToShared(Value array, int points,
                          absl::FunctionRef<Index(const Index&)> place) {
  Builder b(*array.op());
  const Value shared =
      b.Alloc(Type::Ranked(array.element(), {array.dims()[0] * points}),
              {{"uninitialized", true}, {"space", "shared"}});
  if (!b.ok()) return b.status();
  for (Op* access : array.Users()) {
    if (!IsAccess(*access)) continue;
    access->SetAttribute(
        "at", std::vector{place(access->attributes().GetIndexes("at")[0])});
  }
  array.ReplaceAllUsesWith(shared);
  array.op()->Erase();
  return absl::OkStatus();
}

// The local arrays that are made outside the loops that threads share.
void FindGroupArrays(const Op& parent, const Schedule& schedule,
                     std::vector<Value>& arrays) {
  for (int i = 0; i < parent.num_regions(); ++i) {
    for (const Op& op : parent.region(i)) {
      if (op.Is(Opcode::kAlloc) && IsLocalArray(op.result()))
        arrays.push_back(op.result());
      if (SplitOf(op, schedule).threads == 1)
        FindGroupArrays(op, schedule, arrays);
    }
  }
}

// What a group's threads do to each buffer between two barriers.
class Traffic {
 public:
  // Outside the loops that they share, all threads load and the first stores.
  void Add(const Op& op, const Schedule& schedule, bool is_shared = false) {
    if (IsAccess(op)) {
      const Value root = AccessedRoot(op);
      if (IsMadeInKernel(root) && SpaceOf(root) != "shared") return;
      // Several ops may name one global.
      const Op* global = root.DefinedBy(Opcode::kGlobal);
      uses_[global != nullptr ? Key({}, global->attributes().GetString("name"))
                              : Key(root, "")] |= op.Is(Opcode::kLoad) ? kRead
                                                  : is_shared ? kWrittenByAny
                                                              : kWrittenByFirst;
    }
    is_shared |= SplitOf(op, schedule).threads > 1;
    for (int i = 0; i < op.num_regions(); ++i) {
      for (const Op& inner : op.region(i)) Add(inner, schedule, is_shared);
    }
  }

  void Add(const Traffic& other) {
    for (const auto& [root, use] : other.uses_) uses_[root] |= use;
  }

  bool RacesWith(const Traffic& next) const {
    return std::any_of(next.uses_.begin(), next.uses_.end(),
                       [&](const auto& entry) {
                         const auto found = uses_.find(entry.first);
                         if (found == uses_.end()) return false;
                         const int both = found->second | entry.second;
                         return both != kRead && both != kWrittenByFirst;
                       });
  }

 private:
  enum Use : uint8_t { kRead = 1, kWrittenByFirst = 2, kWrittenByAny = 4 };

  using Key = std::pair<Value, std::string>;

  absl::flat_hash_map<Key, int> uses_;
};

// Returns the traffic that may follow the last barrier.
Traffic AddBarriers(Block& block, const Schedule& schedule, Builder& b) {
  const auto add_barrier = [&](Op& before, Traffic& pending) {
    b.SetInsertionPoint(*before.block(), &before);
    b.Create({Opcode::kBarrier});
    pending = {};
  };
  Traffic pending;
  for (Op& op : block) {
    Traffic own;
    own.Add(op, schedule);
    if (pending.RacesWith(own)) add_barrier(op, pending);
    if (op.num_regions() == 0 || SplitOf(op, schedule).threads > 1) {
      pending.Add(own);
      continue;
    }
    const bool repeats = op.Has(kLoop) || IsHostLoop(op);
    for (int i = 0; i < op.num_regions(); ++i) {
      Traffic last = AddBarriers(op.region(i), schedule, b);
      if (repeats && last.RacesWith(own))
        add_barrier(*op.region(i).back(), last);
      pending.Add(last);
    }
  }
  return pending;
}

}  // namespace

absl::string_view SpaceOf(Value buffer) {
  const Op* alloc = RootBuffer(buffer).DefinedBy(Opcode::kAlloc);
  if (alloc == nullptr) return {};
  return alloc->attributes().GetString("space");
}

bool IsLocalArray(Value buffer) {
  return IsMadeInKernel(buffer) && SpaceOf(buffer).empty();
}

std::vector<std::string> DimsThatOwn(Value buffer) {
  std::vector<std::string> names;
  if (!IsLocalArray(buffer)) return names;
  for (const Op* loop = RootBuffer(buffer).op()->parent(); loop != nullptr;
       loop = loop->parent()) {
    for (const Index& variable : DeclaredVariables(*loop))
      names.push_back(variable.AsAtom()->name);
  }
  return names;
}

std::vector<Value> IndexedArrays(const Op& kernel) {
  std::vector<Value> arrays;
  kernel.region().Walk([&](Op& op) {
    if (!op.Is(Opcode::kAlloc) || !IsLocalArray(op.result()) ||
        ProveAtMost(op.result().dims()[0], kTinyArray))
      return;
    const std::vector<Op*> users = op.result().Users();
    const auto is_access = [](const Op* user) { return IsAccess(*user); };
    const auto is_indexed = [](const Op* access) {
      return !access->attributes().GetIndexes("at")[0].is_constant();
    };
    if (std::all_of(users.begin(), users.end(), is_access) &&
        std::any_of(users.begin(), users.end(), is_indexed))
      arrays.push_back(op.result());
  });
  return arrays;
}

absl::Status ShareMemory(Op& kernel, const Schedule& schedule) {
  const Split domain = SplitOf(kernel, schedule);
  const int points = domain.groups * domain.threads;
  const Index slot = points > 1 ? Mod(DeclaredVariables(kernel)[0], points) : 0;
  absl::Status status;
  if (schedule.arrays_in_shared_memory) {
    // Each thread keeps to its own bank.
    for (const Value array : IndexedArrays(kernel)) {
      status.Update(MoveToShared(array, points, [&](const Index& offset) {
        return offset * points + slot;
      }));
    }
  }
  if (domain.threads > 1 || GroupSize(schedule) == 1) return status;
  std::vector<Value> arrays;
  FindGroupArrays(kernel, schedule, arrays);
  for (const Value array : arrays) {
    const Index start = slot * array.dims()[0];
    status.Update(MoveToShared(
        array, points, [&](const Index& offset) { return start + offset; }));
  }
  Builder b(kernel);
  AddBarriers(kernel.region(), schedule, b);
  status.Update(b.status());
  return status;
}

}  // namespace graft
