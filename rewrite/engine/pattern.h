// The two sides of a rule, as plain data. rewrite/rules/algebra.h spells them
// as expressions.

#ifndef GRAFT_REWRITE_ENGINE_PATTERN_H_
#define GRAFT_REWRITE_ENGINE_PATTERN_H_

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// Stands for an attribute of type T.
template <typename T>
struct Capture {
  std::string name;
};

// An immutable tree. Copies of a pattern are the same unknown, so `x - x`
// matches only if both operands are one value.
class Pattern {
 public:
  struct Node;

  // Any value. The name is for people.
  static Pattern Any(std::string name);
  // Any op that has one of the traits.
  static Pattern Having(Traits any_of);

  // NOLINTBEGIN(google-explicit-constructor)
  // A constant, perhaps broadcast, with the very bits that the number has in
  // its type: 0 is not -0.0. A real number never matches an integer.
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Pattern(T number) : Pattern(Literal(number)) {}
  // That op, with any operands.
  Pattern(Opcode opcode);
  // NOLINTEND(google-explicit-constructor)
  // That op, with these operands, in either order if it is commutative.
  Pattern(Opcode opcode, std::vector<Pattern> operands);

  // The same op, with a constraint on one of its attributes.
  Pattern With(absl::string_view attribute, Attribute value) const;
  template <typename T>
  Pattern With(const std::string& attribute, const Capture<T>& capture) const {
    return Capturing(attribute, capture.name);
  }

  const Node& node() const { return *node_; }

 private:
  explicit Pattern(Node node);
  static Pattern Literal(const Operand& number);
  Pattern Capturing(std::string attribute, std::string capture) const;

  std::shared_ptr<const Node> node_;
};

struct Pattern::Node {
  struct CapturedAttribute {
    std::string attribute;
    std::string capture;
  };

  bool is_op() const { return opcode || traits != 0; }
  bool Accepts(const OpInfo& op) const {
    return op.opcode == opcode || op.Has(traits);
  }

  // A node is a variable, a literal, or an op by opcode or by traits.
  std::string variable = {};
  std::optional<Operand> literal = {};
  std::optional<Opcode> opcode = {};
  Traits traits = 0;

  std::optional<std::vector<Pattern>> operands = {};
  Attributes attributes = {};
  std::vector<CapturedAttribute> captures = {};
};

}  // namespace graft

#endif  // GRAFT_REWRITE_ENGINE_PATTERN_H_
