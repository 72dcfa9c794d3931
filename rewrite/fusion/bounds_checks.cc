#include "graft/rewrite/fusion/bounds_checks.h"

#include <algorithm>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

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

void CollectDivisors(const Index& index, std::vector<Index>& divisors) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named()) continue;
      if (atom->kind == Atom::kFloorDiv || atom->kind == Atom::kMod)
        divisors.push_back(atom->b);
      CollectDivisors(atom->a, divisors);
      CollectDivisors(atom->b, divisors);
    }
  }
}

class Checker {
 public:
  explicit Checker(Op& op) : op_(op), builder_(op), facts_(FactsAt(op)) {}

  absl::Status Run() {
    CheckDivisors();
    if (op_.Is(Opcode::kLoad) || op_.Is(Opcode::kStore)) CheckAccess();
    if (op_.Has(kLoop)) CheckSteps();
    return builder_.status();
  }

 private:
  void CheckDivisors() {
    std::vector<Index> divisors;
    op_.attributes().ForEachIndex(
        [&](const Index& index) { CollectDivisors(index, divisors); });
    for (const Index& variable : DeclaredVariables(op_)) {
      CollectDivisors(variable.AsAtom()->a, divisors);
      CollectDivisors(variable.AsAtom()->b, divisors);
    }
    for (const Index& divisor : divisors) {
      Require({divisor - 1}, absl::StrCat("the divisor ", divisor.ToString(),
                                          " is not positive"));
    }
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
    if (guards_.empty()) return;
    std::vector<Index> where = op_.attributes().GetIndexes("where");
    where.insert(where.end(), guards_.begin(), guards_.end());
    op_.SetAttribute("where", std::move(where));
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
