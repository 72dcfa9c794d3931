#include "graft/rewrite/merging/promotion.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

namespace merging {
namespace {

// Choosing among more elements than this costs more than a trip to memory.
constexpr int64_t kMaxChoices = 16;
// Sums of a few numbers up to this size fit 32 bits.
constexpr int64_t kSmall = 1 << 12;

using Values = std::vector<Value>;
using Slot = std::pair<Value, int64_t>;  // An element of an array.

// True for a sum of small multiples of clamped run-time values.
bool IsClampedData(const Index& index) {
  const auto is_small = [](int64_t number) {
    return std::abs(number / kSmall) < 1;
  };
  const auto is_clamp = [&](const Term& term) {
    const Index factor = Index::Of(term.factors[0]);
    bool is_simple = term.factors.size() == 1 && is_small(term.coefficient) &&
                     ProveNonNegative(factor) && ProveAtMost(factor, kSmall);
    const Atom* atom = term.factors[0].get();
    while (is_simple && atom->kind != Atom::kRuntime) {
      const bool bound_is_first = atom->a.is_constant();
      const Index& bound = bound_is_first ? atom->a : atom->b;
      is_simple = (atom->kind == Atom::kMin || atom->kind == Atom::kMax) &&
                  bound.is_constant() && is_small(bound.constant());
      atom = (bound_is_first ? atom->b : atom->a).AsAtom();
      is_simple &= atom != nullptr;
    }
    return is_simple;
  };
  return is_small(index.constant()) &&
         std::all_of(index.terms().begin(), index.terms().end(), is_clamp);
}

class Promoter {
 public:
  Promoter(Op& kernel, Builder& b) : kernel_(kernel), b_(b), cloner_(b) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run() {
    kernel_.region().Walk([&](Op& op) { Survey(op); });
    cloner_.Clone(kernel_);
  }

 private:
  void Survey(const Op& op) {
    if (op.Is(Opcode::kBindIndex)) {
      if (op.operand(0).element() == ElementType::kI32)
        bound_[op.attributes().GetIndex("variable").AsAtom()->name] =
            op.operand(0);
    } else if (op.Is(Opcode::kAlloc)) {
      arrays_[op.result()];
    } else if (!op.Is(Opcode::kView)) {
      for (const Value operand : op.operands()) {
        if (!operand.type().is_buffer) continue;
        const Value root = RootBuffer(operand);

        if (arrays_.contains(root) && !CanPromote(op, root))
          arrays_.erase(root);
      }
    }
  }

  bool CanPromote(const Op& op, Value array) const {
    if (!IsAccess(op) || op.operands().back().element() != array.element() ||
        !op.attributes().GetIndexes("where").empty())
      return false;
    for (const Op* outer = &op;
         op.Is(Opcode::kStore) && outer->block() != array.block();) {
      const Block* region = outer->block();
      outer = outer->parent();
      // A while's condition returns nothing but its verdict.
      if (!outer->Has(kControl) ||
          (outer->Is(Opcode::kWhile) && region == &outer->region(0)))
        return false;
    }
    const Index offset = AccessedOffset(op);
    const Index size = array.shape().NumElements();
    if (!ProveNonNegative(offset) || !ProveAtMost(offset, size - 1))
      return false;
    if (offset.is_constant()) return true;
    bool is_bound = true;
    offset.ForEachName(
        [&](const AtomPtr& atom) { is_bound &= bound_.contains(atom->name); });
    return is_bound && IsClampedData(offset) &&
           std::ssize(ChoicesOf(op)) <= kMaxChoices;
  }

  // The offsets that the access may have, or some of them if they are too many.
  static std::vector<int64_t> ChoicesOf(const Op& access) {
    const Index offset = AccessedOffset(access);
    std::vector<int64_t> choices = {offset.constant()};
    for (const Term& term : offset.terms()) {
      const Index factor = Index::Of(term.factors[0]);
      const int64_t least = -ConstantUpperBound(-factor).value_or(0);
      const int64_t most = ConstantUpperBound(factor).value_or(kSmall);
      std::vector<int64_t> more;
      for (const int64_t choice : choices) {
        for (int64_t i = least; i <= most && std::ssize(more) <= kMaxChoices;
             ++i)
          more.push_back(choice + i * term.coefficient);
      }
      choices = std::move(more);
    }
    if (std::ssize(choices) > kMaxChoices) return choices;
    const int64_t size = AccessedRoot(access).shape().NumElements().constant();
    std::erase_if(choices,
                  [&](int64_t choice) { return choice < 0 || choice >= size; });
    return choices;
  }

  Value Compute(const Index& index) {
    Value sum = b_.Constant(ElementType::kI32, index.constant());
    for (const Term& term : index.terms()) {
      const Atom& atom = *term.factors[0];
      Value factor;
      if (atom.kind == Atom::kRuntime) {
        factor = cloner_(bound_[atom.name]);
      } else {
        const Value a = Compute(atom.a);
        factor = b_.Make(
            {atom.kind == Atom::kMin ? Opcode::kMinimum : Opcode::kMaximum,
             {a, Compute(atom.b)}});
      }
      sum = sum + factor * term.coefficient;
    }
    return sum;
  }

  bool IsPromoted(Value buffer) const {
    return buffer.type().is_buffer && arrays_.contains(RootBuffer(buffer));
  }

  bool Visit(Op& op) {
    if (op.Has(kControl)) {
      VisitControl(op);
    } else if (op.Is(Opcode::kAlloc) && IsPromoted(op.result())) {
      arrays_[op.result()].assign(op.result().shape().NumElements().constant(),
                                  b_.Constant(op.result().element(), 0));
    } else if (IsAccess(op) && IsPromoted(op.operands().back())) {
      VisitAccess(op);
    } else if (op.Is(Opcode::kLoad) &&
               !written_.contains(RootBuffer(op.operand(0)))) {
      VisitInvariantLoad(op);
    } else {
      return op.Is(Opcode::kView) && IsPromoted(op.result());
    }
    return true;
  }

  void VisitAccess(const Op& op) {
    Values& elements = arrays_[AccessedRoot(op)];
    const Index offset = AccessedOffset(op);
    const Value position = offset.is_constant() ? Value() : Compute(offset);
    Value loaded;
    for (const int64_t choice : ChoicesOf(op)) {
      Value& element = elements[choice];
      if (op.Is(Opcode::kLoad)) {
        loaded =
            loaded ? Select(Eq(position, choice), element, loaded) : element;
      } else {
        const Value stored = cloner_(op.operand(0));
        element =
            position ? Select(Eq(position, choice), stored, element) : stored;
      }
    }
    cloner_.Map(op.results(), {loaded});
  }

  void VisitInvariantLoad(const Op& op) {
    const std::vector<Index>& where = op.attributes().GetIndexes("where");
    Value& loaded = loads_[{op.block(), RootBuffer(op.operand(0)),
                            op.result().element(), AccessedOffset(op), where}];
    if (!loaded)
      loaded =
          b_.Make({Opcode::kLoad, cloner_(op.operands()), op.attributes()});
    cloner_.Map(op.result(), loaded);
  }

  // The elements of outer arrays that the op may change.
  std::vector<Slot> SlotsChangedBy(Op& control) const {
    std::vector<Slot> slots;
    absl::flat_hash_set<Slot> seen;
    control.Walk([&](Op& op) {
      if (!op.Is(Opcode::kStore) || !IsPromoted(op.operand(1))) return;
      const Value array = RootBuffer(op.operand(1));
      for (int i = 0; i < control.num_regions(); ++i) {
        if (IsDefinedIn(control.region(i), array)) return;
      }
      for (const int64_t choice : ChoicesOf(op)) {
        if (seen.emplace(array, choice).second)
          slots.emplace_back(array, choice);
      }
    });
    return slots;
  }

  Values Append(Values values, absl::Span<const Slot> slots) {
    for (const auto& [array, i] : slots) values.push_back(arrays_[array][i]);
    return values;
  }

  void SetFromLast(absl::Span<const Slot> slots,
                   absl::Span<const Value> values) {
    const Value* next = values.end() - slots.size();
    for (const auto& [array, i] : slots) arrays_[array][i] = *next++;
  }

  void VisitControl(Op& op) {
    const std::vector<Slot> slots = SlotsChangedBy(op);
    const Values before = Append({}, slots);
    const bool carries = IsHostLoop(op);
    OpSpec spec = {op.opcode(), cloner_(op.operands()), op.attributes()};
    if (carries) spec.operands = Append(std::move(spec.operands), slots);
    for (int i = 0; i < op.num_regions(); ++i) {
      spec.regions.push_back(b_.Region(
          carries ? TypesOf(spec.operands) : std::vector<Type>(),
          [&](absl::Span<const Value> carried) {
            SetFromLast(slots, carries ? carried : before);
            const Values returned = cloner_.Inline(op.region(i), carried);
            return op.Is(Opcode::kWhile) && i == 0 ? returned
                                                   : Append(returned, slots);
          }));
    }
    b_.set_location(op.location());
    const Op* made = b_.Create(std::move(spec));
    const Values results = made != nullptr
                               ? made->results()
                               : Values(op.num_results() + slots.size());
    cloner_.Map(op.results(), results);
    SetFromLast(slots, results);
  }

  Op& kernel_;
  Builder& b_;
  Cloner cloner_;
  absl::flat_hash_map<Value, Values> arrays_;  // Those that are promoted.
  const absl::flat_hash_set<Value> written_ = ChangingBuffers(kernel_);
  absl::flat_hash_map<std::string, Value> bound_;
  absl::flat_hash_map<
      std::tuple<const Block*, Value, ElementType, Index, std::vector<Index>>,
      Value>
      loads_;
};

}  // namespace

Op* PromoteArrays(Op& kernel, Builder& b) {
  Promoter(kernel, b).Run();
  return b.previous();
}

}  // namespace merging

}  // namespace graft
