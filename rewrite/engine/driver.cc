#include "graft/rewrite/engine/driver.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/engine/rule_observer.h"
#include "graft/rewrite/engine/value_numbering.h"

namespace graft {
namespace {

using FiredRules = std::vector<const Rule*>;
// What replaces an op's results, if anything does.
using Substitute = std::optional<std::vector<Value>>;

absl::Status OutOfFuel(const FiredRules& fired) {
  std::set<std::string> names;
  for (size_t i = fired.size() / 2; i < fired.size(); ++i) {
    names.insert(fired[i]->name());
  }
  return Internal(
      "still rewriting one op after ", fired.size(),
      " steps; these rules keep firing: ", absl::StrJoin(names, ", "));
}

// A rule may inline the op's regions, or drop its operands one at a time.
size_t CountParts(Op& op) {
  if (op.num_regions() == 0) return 1;
  size_t parts = 0;
  op.Walk([&](Op& part) { parts += std::max(part.num_operands(), 1); });
  return parts;
}

Substitute FoldToConstants(Op& op) {
  const std::optional<std::vector<Tensor>> results = Fold(op);
  if (!results) return std::nullopt;
  RuleObserver::Notify(RuleObserver::kFolding, op);
  Builder builder(op);
  std::vector<Value> constants;
  for (const Tensor& result : *results) {
    constants.push_back(builder.Constant(result));
  }
  return constants;
}

// The worklist is the rest of the block: a replacement is built just before its
// root, and all of the root's users come after it.
class Driver {
 public:
  Driver(absl::Span<const Rule> rules, const RewriteOptions& options)
      : options_(options), rules_by_opcode_(AllOps().size()) {
    for (const Rule& rule : rules) RuleObserver::Offer(rule.name());
    for (const OpInfo& info : AllOps()) {
      for (const Rule& rule : rules) {
        if (!rule.from().node().Accepts(info)) continue;
        rules_by_opcode_[static_cast<int>(info.opcode)].push_back(&rule);
      }
    }
  }

  absl::Status Run(Block& block) {
    if (options_.remove_dead_code) RemoveDeadCode(block);
    GRAFT_RETURN_IF_ERROR(Rewrite(block, 0));
    return CheckLegal(block);
  }

 private:
  absl::Status Rewrite(Block& block, int depth) {
    for (Op* op = block.front(); op != nullptr;) {
      const Op* const next_original = op->next();
      const size_t parts = CountParts(*op);
      FiredRules fired;
      while (op != next_original) {
        if (std::cmp_greater(fired.size() / parts, options_.fuel)) {
          return op->location().Annotate(OutOfFuel(fired));
        }
        GRAFT_ASSIGN_OR_RETURN(op, Visit(*op, depth, fired));
      }
    }
    if (depth > 0) {
      for (Op& op : block) numbering_.Forget(op);
    }
    return absl::OkStatus();
  }

  // Returns the op to visit next.
  absl::StatusOr<Op*> Visit(Op& op, int depth, FiredRules& fired) {
    Op* const next = op.next();
    if (options_.remove_dead_code && IsDead(op)) {
      Replace(op, {});
      return next;
    }
    for (int i = 0; i < op.num_regions(); ++i) {
      if (depth > kMaxNesting) {
        return op.location().Annotate(
            Invalid("regions nest more than ", kMaxNesting, " deep"));
      }
      GRAFT_RETURN_IF_ERROR(Rewrite(op.region(i), depth + 1));
    }

    const Op* const last_old = op.previous();
    GRAFT_ASSIGN_OR_RETURN(const Substitute values, FindSubstitute(op, fired));
    if (!values) return next;
    Op* const first_new = last_old ? last_old->next() : op.block()->front();
    const bool made_ops = first_new != &op;
    Replace(op, *values);
    return made_ops ? first_new : next;
  }

  absl::StatusOr<Substitute> FindSubstitute(Op& op, FiredRules& fired) {
    if (options_.fold_constants) {
      if (Substitute constants = FoldToConstants(op)) return constants;
    }
    const bool is_illegal = options_.is_legal && !options_.is_legal(op);
    std::string reasons;
    for (const Rule* rule : rules_by_opcode_[static_cast<int>(op.opcode())]) {
      Replacement replacement = rule->Apply(op);
      GRAFT_RETURN_IF_ERROR(replacement.error);
      if (!replacement.declined) {
        fired.push_back(rule);
        if (options_.listener) options_.listener(*rule, op);
        RuleObserver::Notify(rule->name(), op);
        return Substitute(std::move(replacement.values));
      }
      if (is_illegal) {
        absl::StrAppend(&reasons, "; rule '", rule->name(),
                        "' declined: ", *replacement.declined);
      }
    }
    if (is_illegal) {
      reasons_[&op] = reasons.empty() ? "; there is no rule for it" : reasons;
    }
    const Op* twin =
        options_.number_values ? numbering_.FindOrAdd(op) : nullptr;
    if (twin == nullptr) return std::nullopt;
    RuleObserver::Notify(RuleObserver::kNumbering, op);
    return Substitute(twin->results());
  }

  void Replace(Op& op, absl::Span<const Value> values) {
    for (size_t i = 0; i < values.size(); ++i) {
      const Value old = op.result(static_cast<int>(i));
      if (values[i].op() && values[i].name().empty()) {
        values[i].set_name(old.name());
      }
      old.ReplaceAllUsesWith(values[i]);
    }
    EraseWithOrphans(op, [&](Op& erased) { numbering_.Forget(erased); });
  }

  // Waits for the end, since a later op's rule may consume an illegal op.
  absl::Status CheckLegal(const Block& block) {
    absl::Status status;
    if (reasons_.empty()) return status;  // No illegal op was left standing.
    block.Walk([&](Op& op) {
      if (!status.ok() || options_.is_legal(op)) return;
      status = op.location().Annotate(
          Invalid("can't lower this ", op.info().name, reasons_[&op]));
    });
    return status;
  }

  const RewriteOptions& options_;
  std::vector<std::vector<const Rule*>> rules_by_opcode_;
  ValueNumbering numbering_;
  absl::flat_hash_map<const Op*, std::string> reasons_;
};

}  // namespace

RewriteOptions RewriteOptions::Lowering(
    std::function<bool(const Op&)> is_legal) {
  return {.fold_constants = false,
          .number_values = false,
          .remove_dead_code = false,
          .is_legal = std::move(is_legal)};
}

absl::Status ApplyRules(Block& block, absl::Span<const Rule> rules,
                        const RewriteOptions& options) {
  const DefaultFloatMode float_mode;
  return Driver(rules, options).Run(block);
}

absl::Status ApplyRules(Module& module, absl::Span<const Rule> rules,
                        const RewriteOptions& options) {
  for (const auto& function : module.functions()) {
    GRAFT_RETURN_IF_ERROR(ApplyRules(function->body(), rules, options));
  }
  return absl::OkStatus();
}

Pass RulePass(std::string name, std::vector<Rule> rules,
              RewriteOptions options) {
  return {std::move(name),
          [rules = std::move(rules), options = std::move(options)](
              Module& module, const Target&) {
            return ApplyRules(module, rules, options);
          }};
}

}  // namespace graft
