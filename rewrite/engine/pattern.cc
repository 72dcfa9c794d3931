#include "graft/rewrite/engine/pattern.h"

namespace graft {

Pattern::Pattern(Node node) : node_(std::make_shared<Node>(std::move(node))) {}

Pattern::Pattern(Opcode opcode) : Pattern(Node{.opcode = opcode}) {}

Pattern::Pattern(Opcode opcode, std::vector<Pattern> operands)
    : Pattern(Node{.opcode = opcode, .operands = std::move(operands)}) {}

Pattern Pattern::Any(std::string name) {
  return Pattern(Node{.variable = std::move(name)});
}

Pattern Pattern::Having(Traits any_of) {
  return Pattern(Node{.traits = any_of});
}

Pattern Pattern::Literal(const Operand& number) {
  return Pattern(Node{.literal = number});
}

Pattern Pattern::With(absl::string_view attribute, Attribute value) const {
  Node copy = node();
  copy.attributes.Set(attribute, std::move(value));
  return Pattern(std::move(copy));
}

Pattern Pattern::Capturing(std::string attribute, std::string capture) const {
  Node copy = node();
  copy.captures.push_back({std::move(attribute), std::move(capture)});
  return Pattern(std::move(copy));
}

}  // namespace graft
