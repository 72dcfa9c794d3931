#include "graft/rewrite/schedule/predication.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {
namespace {

// Skipping so few ops would not pay for the test.
constexpr int kOpsOfCheapBranch = 32;

using Values = std::vector<Value>;

bool IsCheap(const Block& branch) {
  int ops = 0;
  for (const Op& op : branch) {
    if (op.num_regions() > 0) return false;
    ops += op.Has(kCostly) ? kOpsOfCheapBranch / 2 : 1;
  }
  return ops <= kOpsOfCheapBranch;
}

Values Choose(Value mask, Values chosen, absl::Span<const Value> others) {
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = Select(mask, chosen[i], others[i]);
  return chosen;
}

class Predicator {
 public:
  Predicator(Op& kernel, const Schedule& schedule, Builder& b)
      : schedule_(schedule), dependence_(kernel), b_(b), cloner_(b) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run(Op& kernel) { cloner_.Clone(kernel); }

 private:
  // Which iterations should be running `region`.
  struct Mask {
    Value is_active = {};
    const Block* region = nullptr;
  };

  bool Visit(Op& op) {
    if (op.Is(Opcode::kStore)) return VisitStore(op);
    if (!op.Has(kControl) || !Diverges(op)) return false;
    cloner_.Map(op.results(),
                op.Is(Opcode::kWhile) ? MaskedWhile(op) : MaskedCase(op));
    return true;
  }

  bool Diverges(const Op& control) const {
    return std::any_of(schedule_.splits.begin(), schedule_.splits.end(),
                       [&](const auto& entry) {
                         return entry.second.lanes * entry.second.copies > 1 &&
                                dependence_.Varies(SelectorOf(control),
                                                   entry.first);
                       });
  }

  // Only an array of the iteration's own is ever stored to under a mask.
  bool VisitStore(const Op& op) {
    if (!mask_.is_active ||
        IsDefinedIn(*mask_.region, RootBuffer(op.operand(1))))
      return false;
    const Value array = cloner_(op.operand(1));
    Clear(RootBuffer(array));
    const Attributes attributes =
        op.attributes().Substitute(cloner_.substitution());
    const Value old = b_.Make({Opcode::kLoad, {array}, attributes});
    b_.Create({Opcode::kStore,
               {Select(mask_.is_active, cloner_(op.operand(0)), old), array},
               attributes});
    return true;
  }

  // A masked store reads what it replaces.
  void Clear(Value array) {
    if (!b_.ok() || !cleared_.insert(array).second) return;
    Builder b(b_.function());
    b.SetInsertionPoint(*array.block(), array.op()->next());
    FillWithZeros(b, array);
    b_.Fail(b.status());
  }

  Values InlineUnder(Value is_active, const Block& region,
                     absl::Span<const Value> arguments) {
    const Mask outer = std::exchange(mask_, {is_active, &region});
    Values results = cloner_.Inline(region, arguments);
    mask_ = outer;
    return results;
  }

  Value Within(Value condition) const {
    return mask_.is_active ? mask_.is_active & condition : condition;
  }

  // The mask is carried last. The test moves into the body, so that no name is
  // declared twice, and the rest of a trip is skipped if it fails everywhere.
  Values MaskedWhile(const Op& op) {
    Values first = cloner_(op.operands());
    first.push_back(mask_.is_active ? mask_.is_active
                                    : b_.Constant(ElementType::kBool, true));
    Values last = While(
        b_, first,
        [](absl::Span<const Value> carried) { return carried.back(); },
        [&](absl::Span<const Value> carried) {
          const Values old(carried.begin(), carried.end() - 1);
          const Value is_active =
              carried.back() &
              InlineUnder(carried.back(), op.region(0), old)[0];
          const Branch trip = [&] {
            return Choose(is_active, InlineUnder(is_active, op.region(1), old),
                          old);
          };
          Values next = If(b_, is_active, trip, [&] { return old; });
          next.push_back(is_active);
          return next;
        });
    last.pop_back();
    return last;
  }

  Values MaskedCase(const Op& op) {
    const Value index = cloner_(op.operand(0));
    const int last = op.num_regions() - 1;
    Values results;
    for (int i = last; i >= 0; --i) {
      const Value is_picked =
          i < last ? Eq(index, i) : Lt(index, 0) | Ge(index, last);
      const Value is_active = Within(is_picked);
      const Branch run = [&] {
        return InlineUnder(is_active, op.region(i), {});
      };
      const Branch skip = [&] {
        Values zeros;
        for (const Value result : op.results())
          zeros.push_back(b_.Constant(result.element(), 0));
        return zeros;
      };
      Values own = IsCheap(op.region(i)) ? run() : If(b_, is_active, run, skip);
      if (!b_.ok()) return Values(op.num_results());
      results = i == last ? std::move(own)
                          : Choose(is_picked, std::move(own), results);
    }
    return results;
  }

  const Schedule& schedule_;
  const Dependence dependence_;
  Builder& b_;
  Cloner cloner_;
  Mask mask_;
  absl::flat_hash_set<Value> cleared_;
};

}  // namespace

Op* Predicate(Op& kernel, const Schedule& schedule, Builder& builder) {
  Predicator(kernel, schedule, builder).Run(kernel);
  return builder.previous();
}

}  // namespace graft
