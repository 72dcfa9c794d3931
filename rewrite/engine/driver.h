// Applies rules until none fires.

#ifndef GRAFT_REWRITE_ENGINE_DRIVER_H_
#define GRAFT_REWRITE_ENGINE_DRIVER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/pass.h"

namespace graft {

// What the driver does besides applying rules.
struct RewriteOptions {
  // Only the rules change the program, and only legal ops may remain.
  static RewriteOptions Lowering(std::function<bool(const Op&)> is_legal);

  bool fold_constants = true;
  bool number_values = true;
  // Even without this, a replaced op takes along what only it was using.
  bool remove_dead_code = true;
  // An illegal op that remains is an error, with each rule's reason.
  std::function<bool(const Op&)> is_legal = {};
  // Told of each rule that fires, while its root still exists.
  std::function<void(const Rule&, const Op& root)> listener = {};
  // The most rules that may fire on one op and on all that it turns into. An
  // op with regions gets that many for each operand in it.
  int fuel = 10'000;
};

// Visits ops in program order, regions first, so a rule sees operands that are
// already rewritten. The first rule that accepts an op wins, and the ops that
// it made are visited next. An error leaves the program partly rewritten.
absl::Status ApplyRules(Block& block, absl::Span<const Rule> rules,
                        const RewriteOptions& options = {});
absl::Status ApplyRules(Module& module, absl::Span<const Rule> rules,
                        const RewriteOptions& options = {});

// A pass that applies the rules.
Pass RulePass(std::string name, std::vector<Rule> rules,
              RewriteOptions options = {});

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_DRIVER_H_
