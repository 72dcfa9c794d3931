// Rewrites that make a program smaller or cheaper, and change no bit of its
// results but the sign and payload of a NaN.

#ifndef GRAFT_REWRITE_RULES_SIMPLIFY_H_
#define GRAFT_REWRITE_RULES_SIMPLIFY_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/rewrite/engine/rule.h"
#include "graft/rewrite/pass.h"

namespace graft {

// On elementwise ops, and on the ops that move data.
std::vector<Rule> ArithmeticRules();
std::vector<Rule> MovementRules();
// On while, repeat and case.
std::vector<Rule> ControlFlowRules();
// On what is known of a Cholesky or LU factor.
std::vector<Rule> FactorizationRules();
// All of the above.
absl::Span<const Rule> SimplificationRules();

// Applies them, with folding, value numbering and dead-code removal.
absl::Status Simplify(Module& module, const Target& target);

}  // namespace graft

#endif  // GRAFT_REWRITE_RULES_SIMPLIFY_H_
