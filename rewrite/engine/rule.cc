#include "graft/rewrite/engine/rule.h"

#include "absl/algorithm/container.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

// The shapes of an elementwise op's operands, and of theirs in turn. They are
// equal at any call, however they are spelled.
void AddEqualShapes(const Op* op, int depth, std::vector<Shape>& shapes) {
  if (op == nullptr || !op->Has(kElementwise) || depth == 0) return;
  for (Value operand : op->operands()) {
    if (operand.type().is_scalar()) continue;
    shapes.push_back(operand.shape());
    AddEqualShapes(operand.op(), depth - 1, shapes);
  }
}

// Broadcasting may have taken each size from another of the shapes.
bool IsAmong(const Shape& shape, const std::vector<Shape>& shapes) {
  if (!shape.is_ranked()) return absl::c_linear_search(shapes, shape);
  for (int d = 0; d < shape.rank(); ++d) {
    const auto agrees = [&](const Shape& other) {
      return other.rank() == shape.rank() && other.dims()[d] == shape.dims()[d];
    };
    if (absl::c_none_of(shapes, agrees)) return false;
  }
  return true;
}

// An elementwise op may mix scalars with tensors, and [N] with an equal [M].
Value ShapeLikeResult(Value value, const Op& elementwise, Builder& builder) {
  constexpr int kDeepestPattern = 6;
  const Type& type = elementwise.result().type();
  if (value.type() == type || value.element() != type.element) return value;
  if (value.type().is_scalar()) return builder.Full(type, value);
  std::vector<Shape> shapes;
  AddEqualShapes(&elementwise, kDeepestPattern, shapes);
  return IsAmong(value.shape(), shapes) ? Reshape(value, type.shape) : value;
}

absl::Status CheckReplaces(absl::Span<const Value> values, const Op& root) {
  for (Value value : values) {
    if (!value || value.op() == &root) return Internal("gave no new value");
  }
  const std::vector<Type> given = TypesOf(values);
  const std::vector<Type> wanted = TypesOf(root.results());
  if (given == wanted) return absl::OkStatus();
  return Internal("replaced ", ListTypes(wanted), " with ", ListTypes(given));
}

}  // namespace

Replacement Decline(std::string reason) {
  Replacement replacement = absl::OkStatus();
  replacement.declined = std::move(reason);
  return replacement;
}

Rule::Rule(std::string name, Pattern from, Pattern to)
    : Rule(std::move(name), std::move(from),
           [to = std::move(to)](const Match& match, Builder& builder) {
             return match.Build(to, builder);
           }) {}

Rule Rule::If(Condition condition) const {
  Rule rule = *this;
  rule.conditions_.push_back(std::move(condition));
  return rule;
}

Replacement Rule::Apply(Op& root) const {
  Replacement replacement = Decline("no match");
  Match::Find(from_, root, [&](const Match& match) {
    replacement = Build(match, root);
    return !replacement.declined;
  });
  return replacement;
}

Replacement Rule::Build(const Match& match, Op& root) const {
  for (const Condition& condition : conditions_) {
    if (!condition.holds(match)) {
      return Decline(absl::StrCat("needs that ", condition.description));
    }
  }
  const Op* const last_old = root.previous();
  Builder builder(root);
  Replacement replacement = callback_(match, builder);
  if (!replacement.error.ok()) {
    return root.location().Annotate(replacement.error);
  }
  if (replacement.declined) {
    while (root.previous() != last_old) root.previous()->Erase();
    return replacement;
  }

  std::vector<Value>& values = replacement.values;
  if (root.Has(kElementwise) && values.size() == 1 && values[0]) {
    values[0] = ShapeLikeResult(values[0], root, builder);
  }
  const absl::Status fault =
      builder.ok() ? root.location().Annotate(CheckReplaces(values, root))
                   : builder.status();
  if (!fault.ok()) return Internal("rule '", name_, "': ", fault.message());
  return replacement;
}

}  // namespace graft
