#include "graft/ir/element_ops.h"

#include <utility>

#include "graft/ir/building.h"
#include "graft/ir/tensor_ops.h"

namespace graft {

using internal::MakeUnary;

Value MapRegion(std::vector<Value> inputs, RegionBody body, Caller caller) {
  Builder* builder = inputs.empty() ? nullptr : BuilderOf({inputs[0], caller});
  if (builder == nullptr) return {};
  std::vector<Type> elements;
  elements.reserve(inputs.size());
  for (const Value input : inputs)
    elements.push_back(Type::Scalar(input.element()));
  OpSpec spec = {Opcode::kMapRegion, std::move(inputs)};
  spec.regions.push_back(builder->Region(elements, body));
  return builder->Make(std::move(spec));
}

Value ReducePrecision(const Operand& x, FloatFormat format) {
  return MakeUnary(Opcode::kReducePrecision, x,
                   {{"exponent_bits", format.exponent_bits},
                    {"mantissa_bits", format.mantissa_bits}});
}

Value Reinterpret(const Operand& x, ElementType element) {
  const int from = BitWidth(x.value.element());
  const int to = BitWidth(element);
  std::vector<Index> dims = x.value.dims();
  if (from > to) dims.emplace_back(from / to);
  if (from < to && !dims.empty()) dims.pop_back();
  return MakeUnary(Opcode::kReinterpret, x, {},
                   {Type::Ranked(element, std::move(dims))});
}

RandomBits RngBitGenerator(const Operand& state, const Type& type,
                           RngAlgorithm algorithm) {
  Builder* builder = BuilderOf(state);
  if (builder == nullptr) return {};
  const char* name =
      algorithm == RngAlgorithm::kPhilox ? "PHILOX" : "THREE_FRY";
  const Op* op = builder->Create({Opcode::kRngBitGenerator,
                                  {state.value},
                                  {{"rng_algorithm", name}},
                                  {state.value.type(), type}});
  if (op == nullptr) return {};
  return {op->result(0), op->result(1)};
}

}  // namespace graft
