#include "graft/rewrite/schedule/overwriting.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/builder.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {
namespace {

// The ops of a kernel that use each root buffer, in program order.
class Uses {
 public:
  explicit Uses(const Op& kernel) {
    int position = 0;
    kernel.region().Walk([&](Op& op) {
      ++position;
      if (op.Is(Opcode::kView)) return;
      for (const Value operand : op.operands()) {
        if (!operand.type().is_buffer) continue;
        const auto [entry, is_new] = uses_.try_emplace(RootBuffer(operand));
        if (is_new) roots_.push_back(entry->first);
        entry->second.push_back({&op, position});
      }
    });
  }

  struct Use {
    const Op* op;
    int position;
  };

  const std::vector<Value>& roots() const { return roots_; }
  absl::Span<const Use> Of(Value root) const {
    const auto found = uses_.find(root);
    if (found == uses_.end()) return {};
    return found->second;
  }

 private:
  std::vector<Value> roots_;
  absl::flat_hash_map<Value, std::vector<Use>> uses_;
};

// How the iterations of a loop are dealt out to threads.
std::pair<int, int> ThreadsAndLanes(const Op& loop, const Schedule& schedule) {
  for (const LoopDim& dim : LoopView(loop).dims()) {
    const auto split = schedule.splits.find(dim.name());
    if (split != schedule.splits.end() && split->second.threads > 1)
      return {split->second.threads, split->second.lanes};
  }
  return {1, 1};
}

// True if each run of the block is one thread's, and parallel to all the other
// runs. No two of them may then store to one element.
bool RunsAlone(const Block& block, const Op& kernel, const Schedule& schedule) {
  bool is_one_thread = GroupSize(schedule) == 1;
  for (const Op* outer = block.parent();; outer = outer->parent()) {
    if (outer->Is(Opcode::kWhen)) continue;
    if (!outer->Is(Opcode::kLoop) ||
        !absl::c_all_of(LoopView(*outer).dims(),
                        std::mem_fn(&LoopDim::is_parallel)))
      return false;
    is_one_thread |= ThreadsAndLanes(*outer, schedule).first > 1;
    if (outer == &kernel) return is_one_thread;
  }
}

// Gives each iteration of `from` the one of `to` that the same thread runs.
// They are one block, or the bodies of loops along one row.
std::optional<Substitution> Correspondence(const Block& from, const Block& to,
                                           const Schedule& schedule) {
  if (&from == &to) return Substitution();
  const Op& a = *from.parent();
  const Op& b = *to.parent();
  if (a.block() != b.block() || !a.Is(Opcode::kLoop) || !b.Is(Opcode::kLoop) ||
      ThreadsAndLanes(a, schedule) != ThreadsAndLanes(b, schedule))
    return std::nullopt;
  const std::vector<LoopDim> a_dims = LoopView(a).dims();
  const std::vector<LoopDim> b_dims = LoopView(b).dims();
  if (a_dims.size() != 1 || ExtentsOf(a_dims) != ExtentsOf(b_dims))
    return std::nullopt;
  return Substitution{{a_dims[0].name(), b_dims[0].variable}};
}

bool IsSafe(const Overwrite& overwrite, const Op& kernel, const Uses& uses,
            const Schedule& schedule) {
  const absl::Span<const Uses::Use> stores = uses.Of(overwrite.result);
  if (stores.empty()) return true;
  const Block& block = *stores[0].op->block();
  const auto is_plain_store = [&](const Uses::Use& use) {
    return use.op->Is(Opcode::kStore) && use.op->block() == &block &&
           !UsesRuntimeValue(*use.op);
  };
  const auto is_later_stored = [&](const Uses::Use& use) {
    const Op& load = *use.op;
    if (!load.Is(Opcode::kLoad) || use.position > stores[0].position)
      return false;
    const std::optional<Substitution> same =
        Correspondence(*load.block(), block, schedule);
    if (!same) return false;
    const Attributes place = load.attributes().Substitute(*same);
    return absl::c_any_of(stores, [&](const Uses::Use& store) {
      const Attributes& other = store.op->attributes();
      return store.op->operand(1).element() == load.operand(0).element() &&
             other.GetIndexes("at") == place.GetIndexes("at") &&
             other.GetIndexes("where") == place.GetIndexes("where");
    });
  };
  return absl::c_all_of(stores, is_plain_store) &&
         RunsAlone(block, kernel, schedule) &&
         absl::c_all_of(uses.Of(overwrite.input), is_later_stored);
}

}  // namespace

Overwriter::Overwriter(const Block& block) {
  int position = 0;
  for (const Op& op : block) positions_[&op] = position++;
  for (const Op& op : block) {
    if (op.Is(Opcode::kAlloc) && op.attributes().GetBool("uninitialized"))
      lives_[op.result()] = LifeOf(op);
  }
}

Overwriter::Life Overwriter::LifeOf(const Op& alloc) const {
  Life life = {INT_MAX, 0};
  for (std::vector<Value> names = {alloc.result()}; !names.empty();) {
    const std::vector<Op*> users = names.back().Users();
    names.pop_back();
    for (const Op* user : users) {
      if (user->Is(Opcode::kView)) {
        names.push_back(user->result());
        continue;
      }
      life.is_swapped |= user->Is(Opcode::kSwap);
      // A tensor is the buffer's memory for as long as anything reads it.
      if (user->Is(Opcode::kToTensor)) life.last = INT_MAX;
      while (user->block() != alloc.block()) user = user->parent();
      life.first = std::min(life.first, positions_.at(user));
      life.last = std::max(life.last, positions_.at(user));
    }
  }
  return life;
}

std::vector<Overwrite> Overwriter::Candidates(const Op& original,
                                              const Op& kernel) const {
  const int position = positions_.at(&original);
  const Uses uses(kernel);
  std::vector<Value> dying;
  std::vector<Value> born;
  for (const Value root : uses.roots()) {
    const auto found = lives_.find(root);
    if (found == lives_.end() || found->second.is_swapped) continue;
    if (found->second.first == position) {
      born.push_back(root);
    } else if (found->second.last == position) {
      dying.push_back(root);
    }
  }
  std::vector<Overwrite> overwrites;
  for (const Value result : born) {
    const auto input = absl::c_find_if(dying, [&](Value root) {
      return root.element() == result.element() &&
             root.type().Bytes() == result.type().Bytes() &&
             IsSafe({root, result}, kernel, uses, Schedule());
    });
    if (input == dying.end()) continue;
    overwrites.push_back({*input, result});
    dying.erase(input);
  }
  return overwrites;
}

absl::Status Overwriter::Apply(const Overwrite& overwrite) {
  Op& input = *overwrite.input.op();
  Op& result = *overwrite.result.op();
  if (positions_[&result] < positions_[&input]) {
    input.MoveBefore(result);
    positions_[&input] = positions_[&result];
  }
  Builder b(result);
  const Value view =
      b.Make({Opcode::kView, {input.result()}, {}, {result.result().type()}});
  GRAFT_RETURN_IF_ERROR(b.status());
  view.set_name(result.result().name());
  const int last = lives_.extract(result.result()).mapped().last;
  lives_[input.result()].last = last;
  result.result().ReplaceAllUsesWith(view);
  result.Erase();
  return absl::OkStatus();
}

void KeepSafe(const Op& kernel, const Schedule& schedule,
              std::vector<Overwrite>& overwrites) {
  if (overwrites.empty()) return;
  const Uses uses(kernel);
  std::erase_if(overwrites, [&](const Overwrite& overwrite) {
    return !IsSafe(overwrite, kernel, uses, schedule);
  });
}

}  // namespace graft
