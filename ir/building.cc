#include "graft/ir/building.h"

#include <optional>
#include <utility>

#include "graft/ir/combiner.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::internal {

std::vector<Value> MakeResults(Builder& builder, OpSpec spec, size_t count) {
  const Op* op = builder.Create(std::move(spec));
  return op != nullptr ? op->results() : std::vector<Value>(count);
}

Value MakeUnary(Opcode opcode, const Operand& x, Attributes attributes,
                std::vector<Type> types) {
  Builder* builder = BuilderOf(x);
  if (builder == nullptr) return {};
  return builder->Make(
      {opcode, {x.value}, std::move(attributes), std::move(types)});
}

std::unique_ptr<Block> CombinerRegion(Builder& builder,
                                      absl::Span<const Value> values,
                                      RegionBody body) {
  std::vector<Type> types(2 * values.size());
  for (size_t i = 0; i < types.size(); ++i)
    types[i] = Type::Scalar(values[i % values.size()].element());
  return builder.Region(types, body);
}

Value InitialValue(Builder& builder, Opcode reduction, Opcode combiner,
                   ElementType element) {
  // An empty sum is +0, though the identity of add is -0.
  std::optional<Tensor> initial = combiner == Opcode::kAdd
                                      ? Tensor::IntegerScalar(element, 0)
                                      : IdentityOf(combiner, element);
  if (initial) return builder.Constant(*std::move(initial));
  builder.Fail(
      Invalid(InfoOf(reduction).name, ": ", InfoOf(combiner).name,
              " has no identity, so it needs an initial value and a region"));
  return {};
}

}  // namespace graft::internal
