// The type inference of the ops on tensors.

#include "graft/ir/axes.h"
#include "graft/ir/inference/context.h"

namespace graft::infer {
namespace {

// The operands' common shape. A ranked operand gives it to the others.
bool ElementwiseResult(Context& c, ElementType element) {
  if (!c.Tensors(0, c.num_operands())) return false;
  const Shape* shape = &c.type(0).shape;
  for (int i = 1; i < c.num_operands(); ++i) {
    const Shape& other = c.type(i).shape;
    if (other.is_scalar()) continue;
    if (!shape->is_scalar() &&
        !c.SameShape(*shape, other, "the operands' shapes differ"))
      return false;
    if (shape->is_scalar() || (!shape->is_ranked() && other.is_ranked()))
      shape = &other;
  }
  c.Result({element, *shape});
  return true;
}

bool SameElements(Context& c, int first) {
  for (int i = first + 1; i < c.num_operands(); ++i) {
    if (!c.SameElement(c.type(first), c.type(i))) return false;
  }
  return true;
}

bool DeclaresTensor(Context& c, bool ranked = true) {
  const Type& type = c.declared();
  return (!type.is_buffer && (type.shape.is_ranked() || !ranked)) ||
         c.Fail("the result must be a tensor", ranked ? " of known rank" : "",
                ", not ", type.ToString());
}

bool Declared(Context& c) {
  c.Result(c.declared());
  return true;
}

}  // namespace

bool Elementwise(Context& c) {
  const OpInfo& info = InfoOf(c.op().opcode);
  ElementType element = c.type(0).element;
  if (!SameElements(c, 0)) return false;
  if ((ClassOf(element) & info.operand_types) == 0) {
    return c.Fail("it does not take ", NameOf(element), " operands");
  }
  if (info.Has(kYieldsBool)) element = ElementType::kBool;
  if (info.Has(kYieldsReal)) element = RealPartOf(element);
  if (info.Has(kYieldsComplex)) {
    const std::optional<ElementType> complex =
        TypeOfWidth(kComplexes, 2 * ByteWidth(element));
    if (!complex) return c.Fail("its operands must be f32 or f64");
    element = *complex;
  }
  return ElementwiseResult(c, element);
}

bool BitcastConvert(Context& c) {
  const ElementType from = c.type(0).element;
  const ElementType to = c.declared().element;
  if (ByteWidth(from) != ByteWidth(to) ||
      ((ClassOf(from) | ClassOf(to)) & (kBools | kComplexes)) != 0) {
    return c.Fail("it needs two integer or float types of one width, not ",
                  NameOf(from), " and ", NameOf(to), "; use reinterpret");
  }
  return ElementwiseResult(c, to);
}

bool Compare(Context& c) {
  return SameElements(c, 0) && ElementwiseResult(c, ElementType::kBool);
}

bool Convert(Context& c) { return ElementwiseResult(c, c.declared().element); }

bool Select(Context& c) {
  if (c.type(0).element != ElementType::kBool) {
    return c.Fail("the condition must be bool, not ", c.type(0).ToString());
  }
  return SameElements(c, 1) && ElementwiseResult(c, c.type(1).element);
}

bool BroadcastInDim(Context& c) {
  const std::vector<int64_t>& axes =
      c.attributes().GetInts("broadcast_dimensions");
  if (!c.RankedTensors() || !DeclaresTensor(c) ||
      !c.SameElement(c.type(0), c.declared()) ||
      !c.Length(axes.size(), c.type(0).rank(), "broadcast_dimensions") ||
      !c.Axes(axes, c.declared().rank(), "broadcast_dimensions")) {
    return false;
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const Index& dim = c.type(0).dims()[i];
    if (dim != 1 &&
        !c.Equal(dim, c.declared().dims()[axes[i]],
                 "only a size that is known to be 1 can be stretched")) {
      return false;
    }
  }
  return Declared(c);
}

bool Concatenate(Context& c) {
  const int64_t axis = c.attributes().GetInt("dimension");
  if (!c.RankedTensors() || !SameElements(c, 0) ||
      !c.Axes({axis}, c.type(0).rank(), "dimension"))
    return false;
  std::vector<Index> dims = c.type(0).dims();
  for (int i = 1; i < c.num_operands(); ++i) {
    const std::vector<Index>& part = c.type(i).dims();
    if (part.size() != dims.size()) return c.Fail("the operands' ranks differ");
    for (int d = 0; d < std::ssize(dims); ++d) {
      if (d != axis && !c.Equal(dims[d], part[d],
                                "the operands differ in another dimension"))
        return false;
    }
    dims[axis] = dims[axis] + part[axis];
  }
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  return true;
}

bool Constant(Context& c) {
  c.Result(c.attributes().GetTensor("value").type());
  return true;
}

bool GetDimensionSize(Context& c) {
  c.Result(Type::Scalar(ElementType::kI32));
  return c.RankedTensors() && c.Axes({c.attributes().GetInt("dimension")},
                                     c.type(0).rank(), "dimension");
}

bool Iota(Context& c) {
  if (c.declared().element == ElementType::kBool)
    return c.Fail("it can't count in bool");
  return DeclaresTensor(c) &&
         c.Axes({c.attributes().GetInt("iota_dimension")}, c.declared().rank(),
                "iota_dimension") &&
         Declared(c);
}

bool Pad(Context& c) {
  const std::vector<Index>& low = c.attributes().GetIndexes("edge_padding_low");
  const std::vector<Index>& high =
      c.attributes().GetIndexes("edge_padding_high");
  const std::vector<int64_t>& interior =
      c.attributes().GetInts("interior_padding");
  std::vector<Index> dims = c.type(0).dims();
  if (!c.RankedTensors() || !c.Scalar(1) || !SameElements(c, 0) ||
      !c.Length(low.size(), dims.size(), "edge_padding_low") ||
      !c.Length(high.size(), dims.size(), "edge_padding_high") ||
      (!interior.empty() &&
       !c.Length(interior.size(), dims.size(), "interior_padding"))) {
    return false;
  }
  for (size_t d = 0; d < dims.size(); ++d) {
    const int64_t gap = interior.empty() ? 0 : interior[d];
    if (gap < 0) return c.Fail("'interior_padding' must not be negative");
    dims[d] = low[d] + dims[d] + Max(dims[d] - 1, 0) * gap + high[d];
    if (!c.AtMost(0, dims[d], "the padding removes more than there is"))
      return false;
  }
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  return true;
}

bool Reduce(Context& c) {
  const int count = c.num_operands() / 2;
  const std::vector<int64_t>& axes = c.attributes().GetInts("dimensions");
  if (c.num_operands() % 2 != 0)
    return c.Fail("it needs an initial value for each input");
  if (!c.RankedTensors() || !c.Axes(axes, c.type(0).rank(), "dimensions"))
    return false;
  std::vector<Index> kept;
  for (const int64_t d : AxesBut(c.type(0).rank(), axes))
    kept.push_back(c.type(0).dims()[d]);
  for (int i = 0; i < count; ++i) {
    if (!c.SameShape(c.type(0).shape, c.type(i).shape,
                     "the inputs' shapes differ") ||
        !c.Scalar(count + i) || !c.SameElement(c.type(i), c.type(count + i))) {
      return false;
    }
    c.Result(Type::Ranked(c.type(i).element, kept));
  }
  return c.Combiner(*c.op().regions[0],
                    TypesOf(c.op().operands.subspan(count)));
}

bool Reindex(Context& c) {
  const std::vector<Index>& variables = c.attributes().GetIndexes("variables");
  const int rank = static_cast<int>(variables.size()) - (c.num_operands() - 2);
  if (rank < 0) return c.Fail("it needs a variable for each of its indices");
  if (!c.RankedTensors() || !c.Scalar(1) ||
      !c.SameElement(c.type(0), c.type(1)) ||
      !c.Length(c.attributes().GetIndexes("at").size(), c.type(0).rank(),
                "at")) {
    return false;
  }
  std::vector<Index> dims;
  for (const Index& variable : variables) {
    const Atom* atom = variable.AsAtom();
    if (atom == nullptr || atom->kind != Atom::kVariable || !atom->a.IsSize() ||
        !atom->b.IsSize()) {
      return c.Fail(variable.ToString(),
                    " is not a variable with sizes for bounds");
    }
    if (std::ssize(dims) == rank) continue;
    if (atom->a != 0) return c.Fail("a position must count from 0");
    dims.push_back(atom->b);
  }
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  for (int i = 2; i < c.num_operands(); ++i) {
    if (!IsInteger(c.type(i).element))
      return c.Fail("an index must be an integer, not ", c.type(i).ToString());
    if (!c.type(i).is_scalar() &&
        !c.SameShape(c.type(i).shape, c.results()[0].shape,
                     "an index must have the result's shape"))
      return false;
  }
  return true;
}

bool Reshape(Context& c) {
  return c.Tensors(0, 1) && DeclaresTensor(c, /*ranked=*/false) &&
         c.SameElement(c.type(0), c.declared()) &&
         c.Equal(c.type(0).shape.NumElements(),
                 c.declared().shape.NumElements(),
                 "the number of elements must stay the same") &&
         Declared(c);
}

bool Reverse(Context& c) {
  c.Result(c.type(0));
  return c.RankedTensors() && c.Axes(c.attributes().GetInts("dimensions"),
                                     c.type(0).rank(), "dimensions");
}

bool Slice(Context& c) {
  const std::vector<Index>& start = c.attributes().GetIndexes("start_indices");
  const std::vector<Index>& limit = c.attributes().GetIndexes("limit_indices");
  const std::vector<int64_t>& strides = c.attributes().GetInts("strides");
  std::vector<Index> dims = c.type(0).dims();
  if (!c.RankedTensors() ||
      !c.Length(start.size(), dims.size(), "start_indices") ||
      !c.Length(limit.size(), dims.size(), "limit_indices") ||
      (!strides.empty() && !c.Length(strides.size(), dims.size(), "strides"))) {
    return false;
  }
  for (size_t d = 0; d < dims.size(); ++d) {
    const int64_t stride = strides.empty() ? 1 : strides[d];
    if (stride <= 0) return c.Fail("'strides' must be positive");
    if (!c.AtMost(0, start[d], "the slice starts before the tensor") ||
        !c.AtMost(start[d], limit[d], "the slice ends before it starts") ||
        !c.AtMost(limit[d], dims[d], "the slice ends after the tensor")) {
      return false;
    }
    dims[d] = CeilDiv(limit[d] - start[d], stride);
  }
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  return true;
}

bool Transpose(Context& c) {
  const std::vector<int64_t>& permutation =
      c.attributes().GetInts("permutation");
  if (!c.RankedTensors() ||
      !c.Length(permutation.size(), c.type(0).rank(), "permutation") ||
      !c.Axes(permutation, c.type(0).rank(), "permutation")) {
    return false;
  }
  std::vector<Index> dims;
  dims.reserve(permutation.size());
  for (const int64_t axis : permutation) dims.push_back(c.type(0).dims()[axis]);
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  return true;
}

bool Rng(Context& c) {
  const bool normal = c.attributes().GetString("rng_distribution") == "NORMAL";
  const ElementType element = c.declared().element;
  if ((ClassOf(element) & (normal ? kFloats : kReals)) == 0 ||
      element == ElementType::kI128) {
    return c.Fail("it can't draw ", normal ? "normal " : "uniform ",
                  NameOf(element), " values");
  }
  return DeclaresTensor(c) && c.Scalar(0) && c.Scalar(1) &&
         SameElements(c, 0) && c.SameElement(c.type(0), c.declared()) &&
         Declared(c);
}

bool RngGetAndUpdateState(Context& c) {
  const Type& type = c.declared();
  if (!DeclaresTensor(c)) return false;
  if (!IsInteger(type.element) || type.rank() != 1 ||
      !type.dims()[0].is_constant() || type.dims()[0] == 0) {
    return c.Fail(
        "the result must be a fixed number of integer words, such as u64[2], "
        "not ",
        type.ToString());
  }
  if (!ProveAtMost(type.Bytes(), 16))
    return c.Fail(type.ToString(), " has more bits than the 128 of the state");
  if (c.attributes().GetInt("delta") < 0)
    return c.Fail("'delta' must not be negative");
  if (c.num_operands() == 1) {
    if (c.attributes().Has("delta"))
      return c.Fail("delta is given both as an attribute and as an operand");
    if (!c.Scalar(0)) return false;
    if (!IsInteger(c.type(0).element))
      return c.Fail("delta must be an integer, not ", c.type(0).ToString());
  }
  return Declared(c);
}

}  // namespace graft::infer
