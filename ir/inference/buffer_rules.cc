// The type inference of the ops on buffers, of loops, and of scheduled code.

#include "graft/ir/inference/context.h"
#include "graft/ir/loop.h"

namespace graft::infer {
namespace {

bool IsVariable(const Index& index) {
  return index.AsAtom() != nullptr && index.AsAtom()->kind == Atom::kVariable;
}

// A scalar's shape, or a vector's if the op has a lane.
std::optional<Shape> LaneShape(Context& c) {
  if (!c.attributes().Has("lane")) return Shape();
  const Index& lane = c.attributes().GetIndex("lane");
  if (IsVariable(lane) && lane.AsAtom()->a == 0 &&
      lane.AsAtom()->b.is_constant()) {
    return Shape({lane.AsAtom()->b});
  }
  c.Fail("'lane' must run from 0 to a constant");
  return std::nullopt;
}

bool Access(Context& c, int buffer) {
  return c.RankedBuffer(buffer) &&
         c.Length(c.attributes().GetIndexes("at").size(), c.type(buffer).rank(),
                  "at");
}

bool IsVector(Context& c, int operand) {
  const Type& type = c.type(operand);
  return (!type.is_buffer && type.rank() == 1 &&
          type.dims()[0].is_constant()) ||
         c.Fail("operand ", operand, " must be a vector, not ",
                type.ToString());
}

bool PlainRegions(Context& c) {
  for (const Block* region : c.op().regions) {
    if (!c.SameTypes(region->arguments(), {}, "the body's arguments") ||
        !c.SameTypes(region->returned(), {}, "the body's results")) {
      return false;
    }
  }
  return true;
}

bool Dimensions(Context& c) {
  const Attributes& attributes = c.attributes();
  const std::vector<Index>& variables = attributes.GetIndexes("variables");
  for (const Index& variable : variables) {
    if (!IsVariable(variable))
      return c.Fail(variable.ToString(), " is not a variable with bounds");
  }
  for (const Index& step : attributes.GetIndexes("steps")) {
    // In a loop that is always empty, both can be proved.
    if (ProveAtMost(step, 0) && !ProveAtMost(1, step))
      return c.Fail("a step must be positive, but it is ", step.ToString());
  }
  return (!attributes.Has("steps") ||
          c.Length(attributes.GetIndexes("steps").size(), variables.size(),
                   "steps")) &&
         (!attributes.Has("tags") ||
          c.Length(attributes.GetStrings("tags").size(), variables.size(),
                   "tags"));
}

// `arguments` holds the types of the body's buffers.
bool Accumulators(Context& c, int first, std::vector<Type> arguments) {
  const std::vector<Type> carried = TypesOf(c.op().operands.subspan(first));
  const Block& body = *c.op().regions[0];
  if (c.op().regions.size() == 1) {
    arguments.insert(arguments.end(), carried.begin(), carried.end());
  } else if (!c.Combiner(*c.op().regions[1], carried)) {
    return false;
  }
  for (const Type& type : carried) c.Result(type);
  return c.Tensors(first, c.num_operands()) &&
         c.SameTypes(body.arguments(), arguments, "the body's arguments") &&
         c.SameTypes(body.returned(), carried, "the body's results");
}

}  // namespace

bool IndexValue(Context& c) {
  const std::optional<Shape> shape = LaneShape(c);
  if (!shape) return false;
  c.Result({c.declared().element, *shape});
  return IsInteger(c.declared().element) ||
         c.Fail("the result must be an integer, not ", c.declared().ToString());
}

bool Alloc(Context& c) {
  c.Result(c.declared().AsBuffer());
  return true;
}

bool Copy(Context& c) { return ToBuffer(c); }

bool Global(Context& c) {
  const std::string& name = c.attributes().GetString("name");
  const graft::Global* global = c.op().module.FindGlobal(name);
  if (global == nullptr) return c.Fail("there is no global '", name, "'");
  c.Result(global->initial_value.type().AsBuffer());
  return true;
}

bool ToBuffer(Context& c) {
  c.Result(c.type(0).AsBuffer());
  return c.Tensors(0, 1);
}

bool ToTensor(Context& c) {
  c.Result(c.type(0).AsTensor());
  return c.type(0).is_buffer ||
         c.Fail("its operand must be a buffer, not ", c.type(0).ToString());
}

bool View(Context& c) {
  c.Result(c.declared().AsBuffer());
  if (!c.type(0).is_buffer)
    return c.Fail("its operand must be a buffer, not ", c.type(0).ToString());
  return c.AtMost(c.declared().Bytes(), c.type(0).Bytes(),
                  "the view is larger than the buffer");
}

bool Load(Context& c) {
  const std::optional<Shape> shape = LaneShape(c);
  const int buffer = c.num_operands() - 1;
  if (!shape || !Access(c, buffer)) return false;
  if (buffer > 0 && (shape->rank() != 1 || c.type(buffer).rank() != 1 ||
                     c.type(0) != Type{ElementType::kI32, *shape})) {
    return c.Fail("offsets need a flat buffer, and an i32 for each lane");
  }
  c.Result({c.type(buffer).element, *shape});
  return true;
}

bool Store(Context& c) {
  const std::optional<Shape> shape = LaneShape(c);
  if (!shape || !c.Tensors(0, 1) || !Access(c, 1) ||
      !c.SameElement(c.type(0), c.type(1)))
    return false;
  return c.type(0).shape == *shape || c.Scalar(0);
}

bool BindIndex(Context& c) {
  const Atom* variable = c.attributes().GetIndex("variable").AsAtom();
  if (variable == nullptr || variable->kind != Atom::kRuntime)
    return c.Fail("'variable' must be a run-time name");
  return c.Scalar(0) &&
         (IsInteger(c.type(0).element) ||
          c.Fail("an index must be an integer, not ", c.type(0).ToString()));
}

bool Check(Context& c) { return LaneShape(c).has_value(); }

bool For(Context& c) {
  return Dimensions(c) &&
         c.Length(c.attributes().GetIndexes("variables").size(), 1,
                  "variables") &&
         Accumulators(c, 0, {});
}

bool Loop(Context& c) {
  const std::vector<std::string>& iterators =
      c.attributes().GetStrings("iterators");
  const int64_t inputs = c.attributes().GetInt("inputs");
  const int64_t outputs = c.attributes().GetInt("outputs");
  if (!Dimensions(c) ||
      !c.Length(iterators.size(), c.attributes().GetIndexes("variables").size(),
                "iterators")) {
    return false;
  }
  if (inputs < 0 || outputs < 0 || inputs > c.num_operands() ||
      outputs > c.num_operands() - inputs) {
    return c.Fail("it has ", c.num_operands(), " operands, not ", inputs,
                  " inputs and ", outputs, " outputs");
  }
  std::vector<Type> buffers;
  for (int i = 0; i < inputs + outputs; ++i) {
    if (!c.type(i).shape.is_ranked())
      return c.Fail("operand ", i, " must have a known rank; reshape it first");
    buffers.push_back(c.type(i).AsBuffer());
    if (i >= inputs && !c.type(i).is_buffer) c.Result(c.type(i));
  }
  const int first_accumulator = static_cast<int>(buffers.size());
  for (const std::string& iterator : iterators) {
    if (iterator == "parallel" && first_accumulator < c.num_operands()) {
      return c.Fail(
          "only a loop with no parallel dimension carries accumulators; nest "
          "such a loop in the parallel one");
    }
  }
  return Accumulators(c, first_accumulator, std::move(buffers));
}

bool Parallel(Context& c) { return Dimensions(c) && PlainRegions(c); }
bool When(Context& c) { return PlainRegions(c); }
bool Kernel(Context& c) { return PlainRegions(c); }
bool Barrier(Context& /*c*/) { return true; }

bool ExtractLane(Context& c) {
  if (!IsVector(c, 0)) return false;
  const int64_t position = c.attributes().GetInt("position");
  c.Result(Type::Scalar(c.type(0).element));
  return (position >= 0 && position < c.type(0).dims()[0].constant()) ||
         c.Fail("there is no lane ", position);
}

bool GroupReduce(Context& c) {
  for (int i = 0; i < c.num_operands(); ++i) {
    if (!c.RankedBuffer(i)) return false;
    if (c.type(i).rank() != 1 || c.type(i).shape != c.type(0).shape) {
      return c.Fail("its buffers must hold one element for each thread");
    }
    c.Result(Type::Scalar(c.type(i).element));
  }
  return c.Combiner(*c.op().regions[0], c.results());
}

bool Shuffle(Context& c) {
  if (!IsVector(c, 0) || !c.SameTypes(c.op().operands.subspan(1), {c.type(0)},
                                      "the second operand"))
    return false;
  const int64_t width = c.type(0).dims()[0].constant();
  const std::vector<int64_t>& lanes = c.attributes().GetInts("lanes");
  for (const int64_t lane : lanes) {
    if (lane < 0 || lane >= 2 * width) return c.Fail("there is no lane ", lane);
  }
  c.Result(c.type(0));
  return c.Length(lanes.size(), width, "lanes");
}

}  // namespace graft::infer
