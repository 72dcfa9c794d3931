#include "graft/rewrite/lowerings/scalar_regions.h"

#include "graft/ir/cloner.h"
#include "graft/ir/tensor_ops.h"

namespace graft {

namespace {

using Values = std::vector<Value>;

// A broadcast or reshape from a scalar to a scalar, which would not fit a
// tensor.
bool IsIdentity(const Op& op) {
  return op.Has(kMovesData) && op.num_operands() == 1 &&
         op.result().type().is_scalar() && op.operand(0).type().is_scalar();
}

bool WorksOnTensors(const Block& region) {
  for (const Op& op : region) {
    const bool is_scalar_constant =
        op.Is(Opcode::kConstant) && op.result().type().is_scalar();
    if (!is_scalar_constant && !IsIdentity(op) &&
        !op.Has(kElementwise | kTerminator))
      return false;
    for (const Value operand : op.operands()) {
      if (!operand.type().is_scalar()) return false;
    }
  }
  return true;
}

Values Inlined(Builder& b, const Block& region,
               absl::Span<const Value> arguments) {
  Cloner cloner(b);
  cloner.set_hook([&](Op& op) {
    if (!IsIdentity(op)) return false;
    cloner.Map(op.result(), cloner(op.operand(0)));
    return true;
  });
  const Location location = b.location();
  Values results = cloner.Inline(region, arguments);
  b.set_location(location);
  return results;
}

// The results have one axis.
Values InLoop(Builder& b, const Block& region,
              absl::Span<const Value> arguments) {
  const Index count = arguments[0].shape().NumElements();
  LoopSpec loop = {.dims = {b.Dim(Iterator::kParallel, "i", 0, count)}};
  for (const Value result : region.returned())
    loop.outputs.push_back(b.Full(Type::Ranked(result.element(), {count}), 0));
  for (const Value x : arguments) loop.inputs.push_back(Reshape(x, {count}));
  const Index i = loop.dims[0].variable;
  return b.Loop(loop, [&](absl::Span<const Value> buffers) {
    Values elements;
    for (const Value input : buffers.first(arguments.size()))
      elements.push_back(b.Load(input, {i}));
    size_t output = arguments.size();
    for (const Value result : Inlined(b, region, elements))
      b.Store(result, buffers[output++], {i});
    return Values();
  });
}

}  // namespace

Values ApplyToElements(Builder& b, const Block& region,
                       absl::Span<const Value> arguments) {
  const Shape shape = arguments[0].shape();
  const bool inlines =
      arguments[0].type().is_scalar() || WorksOnTensors(region);
  Values results = (inlines ? Inlined : InLoop)(b, region, arguments);
  for (Value& result : results)
    result = inlines ? BroadcastTo(result, shape) : Reshape(result, shape);
  return results;
}

Values Combine(Builder& b, const Block& combiner, absl::Span<const Value> left,
               absl::Span<const Value> right) {
  Values arguments(left.begin(), left.end());
  arguments.insert(arguments.end(), right.begin(), right.end());
  return ApplyToElements(b, combiner, arguments);
}

}  // namespace graft
