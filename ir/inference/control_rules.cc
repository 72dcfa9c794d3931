// The type inference of calls, and of loops and branches over whole tensors.

#include "graft/ir/inference/context.h"

namespace graft::infer {
namespace {

// Shapes that may differ, for all that is known, are checked at the call.
bool Alike(Context& c, absl::Span<const Value> values,
           absl::Span<const Type> types, absl::string_view what) {
  bool may_match = values.size() == types.size();
  for (size_t i = 0; may_match && i < types.size(); ++i) {
    if (values[i].type().is_buffer)
      return c.Fail(what, " must be tensors; use to_tensor");
    may_match = values[i].element() == types[i].element;
  }
  if (!may_match) return c.SameTypes(values, types, what);
  for (size_t i = 0; i < types.size(); ++i) {
    if (!c.SameShape(types[i].shape, values[i].shape(),
                     absl::StrCat(what, " have the wrong shape at place ", i)))
      return false;
  }
  return true;
}

bool IsSelector(Context& c, Value value, ElementType element,
                absl::string_view what) {
  const Type wanted = Type::Scalar(element);
  return value.type().AsTensor() == wanted ||
         c.Fail(what, " must be ", wanted.ToString(), ", not ",
                value.type().ToString());
}

bool Carries(Context& c, const Block& body) {
  for (const Value operand : c.op().operands) c.Result(operand.type());
  return c.Tensors(0, c.num_operands()) &&
         Alike(c, body.arguments(), c.results(), "the body's arguments") &&
         Alike(c, body.returned(), c.results(), "the body's results");
}

bool Branches(Context& c) {
  c.results() = TypesOf(c.op().regions[0]->returned());
  for (const Block* branch : c.op().regions) {
    if (!c.SameTypes(branch->arguments(), {}, "a branch's arguments") ||
        !Alike(c, branch->returned(), c.results(), "each branch's results"))
      return false;
  }
  return true;
}

}  // namespace

bool Case(Context& c) {
  return IsSelector(c, c.op().operands[0], ElementType::kI32, "the index") &&
         Branches(c);
}

bool If(Context& c) {
  return c.Tensors(0, 1) &&
         IsSelector(c, c.op().operands[0], ElementType::kBool,
                    "the predicate") &&
         Branches(c);
}

bool Repeat(Context& c) {
  if (!c.attributes().GetIndex("count").IsSize())
    return c.Fail("'count' may only use the inputs' sizes; use a while");
  return Carries(c, *c.op().regions[0]);
}

bool While(Context& c) {
  const Block& condition = *c.op().regions[0];
  if (condition.returned().size() != 1) {
    return c.Fail("the condition must return one value, not ",
                  condition.returned().size());
  }
  return IsSelector(c, condition.returned()[0], ElementType::kBool,
                    "the condition's result") &&
         Carries(c, *c.op().regions[1]) &&
         Alike(c, condition.arguments(), c.results(),
               "the condition's arguments");
}

bool Swap(Context& c) {
  for (const Value buffer : c.op().operands) {
    if (buffer.DefinedBy(Opcode::kAlloc) == nullptr)
      return c.Fail("each operand must be the result of an alloc");
  }
  return c.Equal(c.type(0).Bytes(), c.type(1).Bytes(),
                 "the buffers differ in size");
}

bool Call(Context& c) {
  const std::string& name = c.attributes().GetString("callee");
  const Function* callee = c.op().module.FindFunction(name);
  if (callee == nullptr) return c.Fail("there is no function '", name, "'");
  if (callee->inputs().size() != c.op().operands.size()) {
    return c.Fail("'", name, "' takes ", callee->inputs().size(),
                  " operands, not ", c.num_operands());
  }
  if (!c.Tensors(0, c.num_operands())) return false;
  const CallBinding bind(*callee, c.op().operands);
  for (int i = 0; i < c.num_operands(); ++i) {
    const Type& input = callee->inputs()[i].type();
    if (input.shape.is_ranked() && !c.type(i).shape.is_ranked()) {
      return c.Fail("operand ", i, " must have a known rank, as '", name,
                    "' takes ", input.ToString());
    }
    if (!c.SameElement(c.type(i), input) ||
        !c.SameShape(c.type(i).shape, bind(input.shape),
                     "an operand's shape is not the function's")) {
      return false;
    }
  }
  // A callee that is still being read has no return yet; the verifier looks
  // again.
  const Op* last = callee->body().back();
  if (last == nullptr || !last->Has(kTerminator)) {
    c.results().assign(c.op().declared_types.begin(),
                       c.op().declared_types.end());
    return true;
  }
  for (const Value output : callee->outputs())
    c.Result(output.type().WithShape(bind(output.shape())));
  return true;
}

bool Return(Context& c) {
  // After fusion, the condition of a while is in memory.
  return (c.num_operands() == 1 &&
          c.type(0) == Type::Scalar(ElementType::kBool).AsBuffer()) ||
         c.Tensors(0, c.num_operands());
}

}  // namespace graft::infer
