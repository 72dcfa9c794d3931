#include "graft/rewrite/engine/match.h"

#include <optional>

#include "graft/ir/status.h"
#include "graft/rewrite/engine/constants.h"

namespace graft {
namespace {

bool IsLiteral(Value value, const Operand& number) {
  const std::optional<Tensor> splat = SplatOf(value);
  if (!splat) return false;
  const bool is_integer = number.kind == Operand::kInteger;
  if ((ClassOf(value.element()) & (kIntegers | kBools)) != 0) {
    return is_integer && splat->GetInteger(0) == number.integer;
  }
  const double real =
      is_integer ? static_cast<double>(number.integer) : number.real;
  return *splat == Tensor::RealScalar(value.element(), real);
}

bool SameAttribute(const Attribute* a, const Attribute* b) {
  return a && b ? *a == *b : a == b;
}

}  // namespace

bool Match::Find(const Pattern& pattern, const Op& root,
                 absl::FunctionRef<bool(const Match&)> accept) {
  Match match(root);
  return match.MatchOp(pattern.node(), root, [&] { return accept(match); });
}

Value Match::operator[](const Pattern& part) const {
  for (const auto& [node, value] : values_) {
    if (node == &part.node()) return value;
  }
  return {};
}

const Attribute* Match::Captured(absl::string_view capture) const {
  for (const auto& [name, attribute] : attributes_) {
    if (name == capture) return attribute;
  }
  return nullptr;
}

bool Match::MatchValue(const Pattern& pattern, Value value, Rest rest) {
  const Pattern::Node& node = pattern.node();
  if (node.literal) return IsLiteral(value, *node.literal) && rest();
  if (const Value bound = (*this)[pattern]) return bound == value && rest();
  values_.emplace_back(&node, value);
  const bool matched =
      node.is_op() ? value.op() && MatchOp(node, *value.op(), rest) : rest();
  values_.pop_back();
  return matched;
}

bool Match::MatchOp(const Pattern::Node& node, const Op& op, Rest rest) {
  if (!node.Accepts(op.info())) return false;
  const auto operands_match = [&] {
    if (!node.operands) return rest();
    return MatchOperands(*node.operands, op.operands(), rest) ||
           (op.Has(kCommutative) &&
            MatchOperands(*node.operands, {op.operand(1), op.operand(0)},
                          rest));
  };
  const size_t captured = attributes_.size();
  const bool matched = MatchAttributes(node, op) && operands_match();
  attributes_.resize(captured);
  return matched;
}

bool Match::MatchOperands(absl::Span<const Pattern> patterns,
                          absl::Span<const Value> values, Rest rest) {
  if (patterns.size() != values.size()) return false;
  if (patterns.empty()) return rest();
  return MatchValue(patterns[0], values[0], [&] {
    return MatchOperands(patterns.subspan(1), values.subspan(1), rest);
  });
}

bool Match::MatchAttributes(const Pattern::Node& node, const Op& op) {
  for (const auto& [name, wanted] : node.attributes.entries()) {
    if (!SameAttribute(op.attributes().Find(name), &wanted)) return false;
  }
  for (const auto& [name, capture] : node.captures) {
    const Attribute* found = op.attributes().Find(name);
    attributes_.emplace_back(capture, found);
    if (!SameAttribute(Captured(capture), found)) return false;
  }
  return true;
}

Value Match::Build(const Pattern& pattern, Builder& builder) const {
  if (const Value bound = (*this)[pattern]) return bound;
  const Pattern::Node& node = pattern.node();
  const Type type = root_->num_results() > 0 ? root_->result().type() : Type();
  if (node.literal) return builder.Constant(type.element, *node.literal);
  if (!node.opcode || !node.operands) {
    builder.Fail(Invalid("the replacement has a part that was not matched"));
    return {};
  }

  OpSpec spec{*node.opcode, {}, node.attributes};
  for (const auto& [name, capture] : node.captures) {
    if (const Attribute* value = Captured(capture)) {
      spec.attributes.Set(name, *value);
    }
  }
  const OpInfo& info = InfoOf(spec.opcode);
  if (info.Has(kElementwise) && !info.Has(kNeedsType)) {
    std::vector<Operand> operands;
    for (const Pattern& operand : *node.operands) {
      const std::optional<Operand>& number = operand.node().literal;
      operands.push_back(number ? *number : Operand(Build(operand, builder)));
    }
    return builder.Elementwise(spec.opcode, operands, spec.attributes);
  }
  for (const Pattern& operand : *node.operands) {
    spec.operands.push_back(Build(operand, builder));
  }
  if (info.Has(kNeedsType)) {
    // An elementwise op still has its operand's shape.
    const bool keeps_shape = info.Has(kElementwise) && !spec.operands.empty();
    spec.types = {keeps_shape ? type.WithShape(spec.operands[0].shape())
                              : type};
  }
  return builder.Make(std::move(spec));
}

}  // namespace graft
