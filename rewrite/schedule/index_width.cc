#include "graft/rewrite/schedule/index_width.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/loop.h"

namespace graft {
namespace {

// Half of the range, since the last step of a split loop may overshoot.
constexpr int64_t kLargestNarrowIndex = int64_t{1} << 30;

// Under a max, min(a run-time value, cap) is never further from 0 than the cap
// or the max's other operand.
Index CapOf(const Index& index) {
  const Atom* min = index.AsAtom();
  if (min == nullptr || min->kind != Atom::kMin) return index;
  const auto is_runtime = [](const Index& operand) {
    return operand.AsAtom() != nullptr &&
           operand.AsAtom()->kind == Atom::kRuntime;
  };
  if (is_runtime(min->a)) return min->b;
  return is_runtime(min->b) ? min->a : index;
}

// A size that the magnitude of the index never exceeds. The same goes for each
// operand within it, and those sizes are added to `parts`.
std::optional<Index> Magnitude(const Index& index, std::vector<Index>& parts) {
  const auto absolute = [](const Index& constant) {
    return Max(constant, -constant);
  };
  Index sum = absolute(index.constant());
  for (const Term& term : index.terms()) {
    Index product = absolute(term.coefficient);
    for (const AtomPtr& atom : term.factors) {
      if (atom->kind == Atom::kSymbol) {
        product = product * Index::Of(atom);
        parts.push_back(Index::Of(atom));
        continue;
      }
      const bool is_max = atom->kind == Atom::kMax;
      const std::optional<Index> a =
          Magnitude(is_max ? CapOf(atom->a) : atom->a, parts);
      const std::optional<Index> b =
          Magnitude(is_max ? CapOf(atom->b) : atom->b, parts);
      if (!a || !b || atom->kind == Atom::kRuntime) return std::nullopt;
      parts.insert(parts.end(), {*a, *b});
      if (atom->kind == Atom::kFloorDiv) {
        product = product * (atom->b.is_constant() ? CeilDiv(*a, atom->b) : *a);
      } else {
        product = product * (atom->kind == Atom::kMod ? *b : Max(*a, *b));
      }
    }
    sum = sum + product;
  }
  return sum;
}

}  // namespace

std::vector<Index> NarrowConditions(const Op& kernel) {
  absl::flat_hash_set<Index> seen;
  std::vector<Index> sizes;
  bool is_bounded = true;
  const auto note = [&](const Index& index) {
    if (!seen.insert(index).second) return;
    const std::optional<Index> magnitude = Magnitude(index, sizes);
    is_bounded &= magnitude.has_value() && !magnitude->Overflowed();
    if (is_bounded) sizes.push_back(*magnitude);
  };
  const auto visit = [&](const Op& op) {
    if (op.Is(Opcode::kBindIndex)) {
      const ElementType type = op.operand(0).element();
      is_bounded &= type == ElementType::kI32 || ByteWidth(type) < 4;
      return;
    }
    op.attributes().ForEachIndex(note);
    if (!op.Has(kLoop)) return;
    Index iterations = 1;
    for (const LoopDim& dim : LoopView(op).dims())
      iterations = iterations * dim.upper();
    note(iterations);
  };
  visit(kernel);
  kernel.region().Walk(visit);
  if (!is_bounded) return {-1};

  std::vector<Index> conditions;
  seen.clear();
  for (const Index& size : sizes) {
    const Index condition = kLargestNarrowIndex - size;
    // A condition that implies this one would hide that it never holds.
    if (ProveAtMost(condition, -1)) return {-1};
    const auto implies_it = [&](const Index& other) {
      return ProveAtMost(other, condition);
    };
    if (!seen.insert(size).second || ProveNonNegative(condition) ||
        std::any_of(conditions.begin(), conditions.end(), implies_it)) {
      continue;
    }
    std::erase_if(conditions, [&](const Index& other) {
      return ProveAtMost(condition, other);
    });
    conditions.push_back(condition);
  }
  return conditions;
}

}  // namespace graft
