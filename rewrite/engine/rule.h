// A named rewrite: a pattern, its conditions, and what replaces it.

#ifndef GRAFT_REWRITE_ENGINE_RULE_H_
#define GRAFT_REWRITE_ENGINE_RULE_H_

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/engine/match.h"
#include "graft/rewrite/engine/pattern.h"

namespace graft {

// A rule's answer: a value for each of the root's results, a reason to leave
// the root alone, or an error in the program, which ends the pass.
struct Replacement {
  // NOLINTBEGIN(google-explicit-constructor)
  Replacement(Value value) : values({value}) {}
  Replacement(std::vector<Value> values) : values(std::move(values)) {}
  Replacement(absl::Status error) : error(std::move(error)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Value> values;
  std::optional<std::string> declined;
  absl::Status error;
};

// Leaves the root alone. The reason shows if the op is then illegal.
Replacement Decline(std::string reason);

// A test that a match must pass. See Rule::If.
struct Condition {
  std::string description;  // As in "x is an integer".
  std::function<bool(const Match&)> holds;
};

//   Rule("neg-neg", -(-x), x)
//   Rule("add-zero", x + 0, x).If(IsInteger(x))
//   Rule("lower-loop", Opcode::kLoop, [](const Match& m, Builder& b) {...})
//
// A replacement has the root's types. For an elementwise root it may also be a
// scalar, or have the shape of any operand.
class Rule {
 public:
  // Adds ops with the builder, and changes none that exist.
  using Callback = std::function<Replacement(const Match&, Builder&)>;

  Rule(std::string name, Pattern from, Pattern to);
  template <std::invocable<const Match&, Builder&> F>
  Rule(std::string name, Pattern from, F callback)
      : name_(std::move(name)),
        from_(std::move(from)),
        callback_(std::move(callback)) {}

  // The same rule, for the matches that also pass `condition`.
  Rule If(Condition condition) const;

  const std::string& name() const { return name_; }
  const Pattern& from() const { return from_; }

  // Builds the replacement before `root`. A rule that declines leaves no op.
  Replacement Apply(Op& root) const;

 private:
  Replacement Build(const Match& match, Op& root) const;

  std::string name_;
  Pattern from_;
  std::vector<Condition> conditions_;
  Callback callback_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_RULE_H_
