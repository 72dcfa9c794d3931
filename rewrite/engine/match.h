// From ops to a pattern's unknowns, and back.

#ifndef GRAFT_REWRITE_ENGINE_MATCH_H_
#define GRAFT_REWRITE_ENGINE_MATCH_H_

#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "graft/ir/builder.h"
#include "graft/rewrite/engine/pattern.h"

namespace graft {

// One way in which an op fits a pattern.
class Match {
 public:
  // Offers each such way to `accept`, until that returns true.
  static bool Find(const Pattern& pattern, const Op& root,
                   absl::FunctionRef<bool(const Match&)> accept);

  const Op& root() const { return *root_; }
  // What a variable or an inner op of the pattern stands for; otherwise null.
  Value operator[](const Pattern& part) const;
  // An absent attribute reads as false, 0 or empty.
  template <typename T>
  T operator[](const Capture<T>& capture) const {
    const T* value = std::get_if<T>(Captured(capture.name));
    return value ? *value : T();
  }

  // Builds another pattern over the same unknowns. An op whose type can't be
  // inferred takes the root's.
  Value Build(const Pattern& pattern, Builder& builder) const;

 private:
  // What is left to match. It returns false to ask for another way.
  using Rest = absl::FunctionRef<bool()>;

  explicit Match(const Op& root) : root_(&root) {}

  bool MatchValue(const Pattern& pattern, Value value, Rest rest);
  bool MatchOp(const Pattern::Node& node, const Op& op, Rest rest);
  bool MatchOperands(absl::Span<const Pattern> patterns,
                     absl::Span<const Value> values, Rest rest);
  bool MatchAttributes(const Pattern::Node& node, const Op& op);
  const Attribute* Captured(absl::string_view capture) const;

  const Op* root_;
  std::vector<std::pair<const Pattern::Node*, Value>> values_;
  // Null for an absent attribute.
  std::vector<std::pair<absl::string_view, const Attribute*>> attributes_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_MATCH_H_
