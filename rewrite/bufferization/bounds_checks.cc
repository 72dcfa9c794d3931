#include "graft/rewrite/bufferization/bounds_checks.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/status.h"
#include "graft/rewrite/bufferization/index_ranges.h"
#include "graft/rewrite/bufferization/kernel_wrapping.h"

namespace graft {
namespace {

// A loop that is cut into parts has bounds up to this far beyond its own.
constexpr int64_t kStepsPastTheEnd = 2 * kRuntimeLoopParts;

// What the ops around it have found to be non-negative.
std::vector<Index> FactsAround(const Op& op) {
  std::vector<Index> facts;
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

class Checker {
 public:
  Checker(Op& op, IndexRanges& ranges)
      : op_(op), ranges_(ranges), builder_(op), facts_(FactsAround(op)) {}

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
    // A condition proves nothing until its own arithmetic is known to be sound.
    for (const Index& condition : op_.attributes().GetIndexes("where")) {
      CheckArithmetic(condition);
      facts_.push_back(condition);
      where_.push_back(condition);
    }
    Attributes others = op_.attributes();
    others.Erase("where");
    others.ForEachIndex([&](const Index& index) { CheckArithmetic(index); });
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
      if (std::vector<Index> limits = ranges_.ConditionsFor(term);
          !limits.empty()) {
        Require(std::move(limits),
                absl::StrCat("the index ", Index::Of(term).ToString(),
                             " overflows"));
      }
    }
    if (const std::optional<Index> magnitude = ranges_.RiskyMagnitude(index))
      LimitSizes(index, *magnitude);
  }

  // What depends on sizes alone is checked once, at the call.
  void LimitSizes(const Index& index, const Index& magnitude) {
    const std::string message = absl::StrCat(op_.info().name, ": the index ",
                                             index.ToString(), " may overflow");
    if (magnitude.Overflowed()) return builder_.Fail(Invalid(message));
    builder_.function().Require({.kind = Requirement::kAtMost,
                                 .a = magnitude,
                                 .b = std::numeric_limits<int64_t>::max(),
                                 .message = message,
                                 .location = op_.location()});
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
    std::vector<Index> steps;
    for (const LoopDim& dim : LoopView(op_).dims()) {
      Require({dim.step - 1}, absl::StrCat("the step ", dim.step.ToString(),
                                           " is not positive"));
      steps.push_back(CountableStep(dim));
    }
    if (op_.attributes().Has("steps"))
      op_.SetAttribute("steps", std::move(steps));
  }

  // A step with the same meaning. With it, counting the trips can't overflow.
  Index CountableStep(const LoopDim& dim) {
    if (dim.lower() == 0 && dim.step == 1) return 1;
    const auto risk_with = [&](const Index& step) {
      return ranges_.RiskyMagnitude(ranges_.Magnitude(dim.lower()) +
                                    ranges_.Magnitude(dim.upper()) +
                                    ranges_.Magnitude(step) * kStepsPastTheEnd);
    };
    Index step = Max(dim.step, 1);
    if (risk_with(step)) step = Min(step, Max(dim.upper() - dim.lower(), 1));
    if (const std::optional<Index> magnitude = risk_with(step))
      LimitSizes(dim.variable, *magnitude);
    return step;
  }

  void Require(std::vector<Index> conditions, const std::string& complaint) {
    // Fusion guards its loads, and its variables have sizes for bounds.
    if (op_.Is(Opcode::kReindex)) return;
    std::erase_if(conditions, [&](const Index& condition) {
      return ProveNonNegative(condition) ||
             std::any_of(facts_.begin(), facts_.end(), [&](const Index& fact) {
               return ProveAtMost(fact, condition);
             });
    });
    if (conditions.empty()) return;
    guards_.insert(guards_.end(), conditions.begin(), conditions.end());
    builder_.Create(
        {Opcode::kCheck,
         {},
         {{"that", std::move(conditions)},
          {"where", where_},
          {"message", absl::StrCat(op_.info().name, ": ", complaint)}}});
  }

  Op& op_;
  IndexRanges& ranges_;
  Builder builder_;
  std::vector<Index> facts_;
  std::vector<Index> where_;  // Those of the facts that are the op's own.
  std::vector<Index> guards_;
};

}  // namespace

absl::Status AddBoundsChecks(Function& function) {
  absl::Status status;
  IndexRanges ranges;
  function.body().Walk([&](Op& op) {
    const bool is_about_tensors =
        op.Has(kMovesData | kLibraryCall) && !op.Is(Opcode::kReindex);
    bool has_indices = false;
    op.attributes().ForEachIndex([&](const Index&) { has_indices = true; });
    if (has_indices && !is_about_tensors &&
        (!IsHostLevel(*op.block()) || !op.Is(Opcode::kIndexValue))) {
      status.Update(Checker(op, ranges).Run());
    }
  });
  return status;
}

}  // namespace graft
