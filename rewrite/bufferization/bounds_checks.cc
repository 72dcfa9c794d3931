#include "graft/rewrite/bufferization/bounds_checks.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

constexpr int64_t kSmallMultiple = 1 << 10;
constexpr int kProductBits = 58;

// What is known to be non-negative wherever the op has an effect.
std::vector<Index> FactsAt(const Op& op) {
  std::vector<Index> facts = op.attributes().GetIndexes("where");
  for (const Op* inner = &op; inner->parent() != nullptr;
       inner = inner->parent()) {
    const Op& outer = *inner->parent();
    if (!outer.Is(Opcode::kWhen) || inner->block() != &outer.region(0))
      continue;
    const std::vector<Index>& conditions =
        outer.attributes().GetIndexes("where");
    facts.insert(facts.end(), conditions.begin(), conditions.end());
  }
  return facts;
}

// False if data could make it arbitrarily large or small.
bool IsBoundedBySizes(const Index& index) {
  bool uses_data = false;
  Index sizes = int64_t{1} << 32;
  const std::function<void(const Index&)> collect = [&](const Index& part) {
    part.ForEachName([&](const AtomPtr& atom) {
      if (atom->kind == Atom::kSymbol) sizes = sizes + Index::Of(atom);
      uses_data |= atom->kind == Atom::kRuntime;
      collect(atom->a);
      collect(atom->b);
    });
  };
  collect(index);
  return !uses_data ||
         (ProveAtMost(index, sizes) && ProveAtMost(-sizes, index));
}

class Checker {
 public:
  explicit Checker(Op& op) : op_(op), builder_(op), facts_(FactsAt(op)) {}

  absl::Status Run() {
    CheckArithmetic();
    if (IsAccess(op_)) CheckAccess();
    // Proofs about the accesses inside count on this op's arithmetic too.
    if (!guards_.empty()) op_.Walk([&](Op& op) { Guard(op); });
    if (op_.Has(kLoop)) CheckSteps();
    return builder_.status();
  }

 private:
  void CheckArithmetic() {
    op_.attributes().ForEachIndex(
        [&](const Index& index) { CheckArithmetic(index); });
    for (const Index& variable : DeclaredVariables(op_)) {
      CheckArithmetic(variable.AsAtom()->a);
      CheckArithmetic(variable.AsAtom()->b);
    }
  }

  void CheckArithmetic(const Index& index) {
    for (const Term& term : index.terms()) {
      for (const AtomPtr& atom : term.factors) {
        if (atom->is_named()) continue;
        CheckArithmetic(atom->a);
        CheckArithmetic(atom->b);
        if (atom->kind != Atom::kFloorDiv && atom->kind != Atom::kMod) continue;
        Require({atom->b - 1}, absl::StrCat("the divisor ", atom->b.ToString(),
                                            " is not positive"));
      }
      CheckProduct(term);
    }
  }

  // The algebra proves things of integers, so machine arithmetic must not wrap.
  // Sums and small multiples of run-time values never do.
  void CheckProduct(const Term& term) {
    if (term.factors.size() == 1 &&
        std::abs(term.coefficient / kSmallMultiple) < 1)
      return;
    std::vector<Index> unbounded;
    Index sizes = Max(term.coefficient, -Index(term.coefficient));
    for (const AtomPtr& atom : term.factors) {
      const Index factor = Index::Of(atom);
      if (factor.IsSize()) sizes = sizes * Max(factor, -factor);
      if (!factor.IsSize() && !IsBoundedBySizes(factor))
        unbounded.push_back(factor);
    }
    for (const Index& factor : unbounded) {
      const Index limit = FloorDiv(
          int64_t{1} << (kProductBits / unbounded.size()), Max(sizes, 1));
      Require(
          {limit - factor, limit + factor},
          absl::StrCat("the index ", Index::Of(term).ToString(), " overflows"));
    }
  }

  void Guard(Op& op) const {
    if (!IsAccess(op)) return;
    std::vector<Index> where = op.attributes().GetIndexes("where");
    where.insert(where.end(), guards_.begin(), guards_.end());
    op.SetAttribute("where", std::move(where));
  }

  void CheckAccess() {
    const Type& buffer = op_.operands().back().type();
    const std::vector<Index>& at = op_.attributes().GetIndexes("at");
    for (int d = 0; d < buffer.rank(); ++d) {
      Require({at[d], buffer.dims()[d] - 1 - at[d]},
              absl::StrCat("the index ", at[d].ToString(),
                           " is out of bounds in dimension ", d, " of ",
                           buffer.ToString()));
    }
  }

  void CheckSteps() {
    std::vector<Index> steps = op_.attributes().GetIndexes("steps");
    for (Index& step : steps) {
      Require({step - 1},
              absl::StrCat("the step ", step.ToString(), " is not positive"));
      step = Max(step, 1);
    }
    if (!steps.empty()) op_.SetAttribute("steps", std::move(steps));
  }

  void Require(std::vector<Index> conditions, const std::string& complaint) {
    std::erase_if(conditions, [&](const Index& condition) {
      return ProveNonNegative(condition) ||
             std::any_of(facts_.begin(), facts_.end(), [&](const Index& fact) {
               return ProveAtMost(fact, condition);
             });
    });
    if (conditions.empty()) return;
    guards_.insert(guards_.end(), conditions.begin(), conditions.end());
    Attributes attributes = {
        {"that", std::move(conditions)},
        {"message", absl::StrCat(op_.info().name, ": ", complaint)}};
    if (!op_.Is(Opcode::kWhen))
      attributes.Set("where", op_.attributes().GetIndexes("where"));
    builder_.Create({Opcode::kCheck, {}, std::move(attributes)});
  }

  Op& op_;
  Builder builder_;
  std::vector<Index> facts_;
  std::vector<Index> guards_;
};

}  // namespace

absl::Status AddBoundsChecks(Function& function) {
  absl::Status status;
  function.body().Walk([&](Op& op) {
    const bool is_about_tensors = op.Has(kMovesData) || op.Has(kLibraryCall);
    bool has_indices = false;
    op.attributes().ForEachIndex([&](const Index&) { has_indices = true; });
    if (has_indices && !is_about_tensors &&
        (!IsHostLevel(*op.block()) || !op.Is(Opcode::kIndexValue))) {
      status.Update(Checker(op).Run());
    }
  });
  return status;
}

}  // namespace graft
