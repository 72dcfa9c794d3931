// The type inference of the ops in ir/element_ops.h.

#include "graft/ir/inference/context.h"

namespace graft::infer {

bool MapRegion(Context& c) {
  if (!c.RankedTensors()) return false;
  std::vector<Type> elements;
  for (int i = 0; i < c.num_operands(); ++i) {
    if (!c.SameShape(c.type(0).shape, c.type(i).shape,
                     "the operands' shapes differ"))
      return false;
    elements.push_back(Type::Scalar(c.type(i).element));
  }
  const Block& region = *c.op().regions[0];
  if (!c.SameTypes(region.arguments(), elements, "the region's arguments"))
    return false;
  if (region.returned().size() != 1 ||
      !region.returned()[0].type().is_scalar()) {
    return c.Fail("the region must return one scalar");
  }
  c.Result(c.type(0).WithElement(region.returned()[0].element()));
  return true;
}

bool ReducePrecision(Context& c) {
  if (!IsFloat(c.type(0).element)) {
    return c.Fail("it does not take ", NameOf(c.type(0).element), " operands");
  }
  if (c.attributes().GetInt("exponent_bits") < 1 ||
      c.attributes().GetInt("mantissa_bits") < 0) {
    return c.Fail(
        "'exponent_bits' must be at least 1, and 'mantissa_bits' at least 0");
  }
  return Elementwise(c);
}

bool Reinterpret(Context& c) {
  const ElementType from = c.type(0).element;
  const ElementType to = c.declared().element;
  if (!c.RankedTensors()) return false;
  if (from == ElementType::kI128 || to == ElementType::kI128)
    return c.Fail("it does not take i128");
  std::vector<Index> dims = c.type(0).dims();
  if (BitWidth(from) > BitWidth(to)) {
    dims.emplace_back(BitWidth(from) / BitWidth(to));
  } else if (const int pieces = BitWidth(to) / BitWidth(from); pieces > 1) {
    const std::string complaint =
        absl::StrCat("to make a ", NameOf(to), " of ", NameOf(from),
                     ", the last size must be ", pieces);
    if (dims.empty()) return c.Fail(complaint);
    if (!c.Equal(dims.back(), pieces, complaint)) return false;
    dims.pop_back();
  }
  c.Result(Type::Ranked(to, std::move(dims)));
  return true;
}

bool RngBitGenerator(Context& c) {
  const Type& state = c.type(0);
  const auto has_words = [&](int count) {
    return state == Type::Ranked(ElementType::kU64, {count});
  };
  const bool is_philox =
      c.attributes().GetString("rng_algorithm") != "THREE_FRY";
  if (!has_words(2) && !(is_philox && has_words(3))) {
    return c.Fail("the state must be u64[2]", is_philox ? " or u64[3]" : "",
                  ", not ", state.ToString());
  }
  if (c.op().declared_types.size() != 2) {
    return c.Fail("it needs two types: the state's and the output's");
  }
  const Type& output = c.op().declared_types[1];
  if ((ClassOf(output.element) & kReals) == 0 ||
      ByteWidth(output.element) > 8 || output.is_buffer ||
      !output.shape.is_ranked()) {
    return c.Fail("the output must be integers or floats of known rank, not ",
                  output.ToString());
  }
  c.Result(state);
  c.Result(output);
  return true;
}

}  // namespace graft::infer
