#include "graft/rewrite/rules/simplify.h"

#include <utility>

#include "graft/rewrite/engine/driver.h"

namespace graft {

absl::Span<const Rule> SimplificationRules() {
  static const std::vector<Rule>* const rules = [] {
    auto* all = new std::vector<Rule>(ArithmeticRules());
    for (Rule& rule : MovementRules()) all->push_back(std::move(rule));
    for (Rule& rule : ControlFlowRules()) all->push_back(std::move(rule));
    for (Rule& rule : FactorizationRules()) all->push_back(std::move(rule));
    return all;
  }();
  return *rules;
}

absl::Status Simplify(Module& module, const Target& /*target*/) {
  return ApplyRules(module, SimplificationRules());
}

}  // namespace graft
