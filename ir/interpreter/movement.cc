// The ops that make tensors from nothing, or move their elements.

#include "graft/ir/interpreter/movement.h"

#include <algorithm>

#include "graft/ir/interpreter/elementwise.h"
#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {
namespace {

// Row-major. An empty tensor's other sizes may be huge, so it has only zeros.
Ints StridesOf(const Tensor& x) {
  Ints strides(x.rank(), x.size() == 0 ? 0 : 1);
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * x.dims()[axis];
  }
  return strides;
}

// Steps to the next coordinates in row-major order.
void Advance(Ints& at, const Ints& dims) {
  for (size_t axis = at.size(); axis-- > 0;) {
    if (++at[axis] < dims[axis]) return;
    at[axis] = 0;
  }
}

// Copies element `at` of x to coordinates low + at * spacing, if there are any.
void Place(const Tensor& x, const Ints& low, const Ints& spacing,
           const Tensor& result) {
  const Ints strides = StridesOf(result);
  Ints at(x.rank());
  for (int64_t i = 0; i < x.size(); ++i, Advance(at, x.dims())) {
    int64_t position = 0;
    bool inside = true;
    for (int axis = 0; axis < x.rank() && inside; ++axis) {
      const int64_t to = low[axis] + at[axis] * spacing[axis];
      inside = to >= 0 && to < result.dims()[axis];
      if (inside) position += to * strides[axis];
    }
    if (inside) CopyElement(x, i, result, position);
  }
}

// Kernels also compute the indices of elements that nobody looks at. There, as
// in compiled code, a divisor below 1 counts as 1.
Index WithPositiveDivisors(const Index& index) {
  Index sum = index.constant();
  for (const Term& term : index.terms()) {
    Index product = term.coefficient;
    for (AtomPtr atom : term.factors) {
      if (!atom->is_named()) {
        const bool divides =
            atom->kind == Atom::kFloorDiv || atom->kind == Atom::kMod;
        Index b = WithPositiveDivisors(atom->b);
        if (divides) b = Index::Of(Atom::Make(Atom::kMax, "", b, 1));
        atom = Atom::Make(atom->kind, "", WithPositiveDivisors(atom->a), b);
      }
      product = product * Index::Of(atom);
    }
    sum = sum + product;
  }
  return sum;
}

}  // namespace

std::optional<int64_t> OffsetIn(const Tensor& x, const Ints& at) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (at[axis] < 0 || at[axis] >= x.dims()[axis]) return std::nullopt;
    offset = offset * x.dims()[axis] + at[axis];
  }
  return offset;
}

absl::StatusOr<Tensor> Strided(const Tensor& x, const Ints& dims, int64_t first,
                               const Ints& strides) {
  GRAFT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(x.element(), dims));
  Ints at(dims.size());
  for (int64_t i = 0; i < result.size(); ++i, Advance(at, dims)) {
    int64_t position = first;
    for (size_t axis = 0; axis < at.size(); ++axis) {
      position += at[axis] * strides[axis];
    }
    if (position < 0 || position >= x.size()) {
      return Invalid("the result is out of bounds of ", x.type().ToString());
    }
    CopyElement(x, position, result, i);
  }
  return result;
}

absl::StatusOr<Tensor> Filled(const Tensor& scalar, const Ints& dims) {
  return Strided(scalar, dims, 0, Ints(dims.size()));
}

absl::StatusOr<Tensor> Transposed(const Tensor& x, const Ints& permutation) {
  if (std::is_sorted(permutation.begin(), permutation.end())) return x;
  const Ints own_strides = StridesOf(x);
  Ints dims;
  Ints strides;
  for (int64_t axis : permutation) {
    dims.push_back(x.dims()[axis]);
    strides.push_back(own_strides[axis]);
  }
  return Strided(x, dims, 0, strides);
}

namespace run {

absl::Status Constant(const Op& op, Frame& frame) {
  return frame.Yield(op, op.attributes().GetTensor("value"));
}

absl::Status GetDimensionSize(const Op& op, Frame& frame) {
  const int64_t axis = op.attributes().GetInt("dimension");
  return frame.Yield(op, Tensor::IntegerScalar(op.result().element(),
                                               frame.Operand(op).dims()[axis]));
}

absl::Status IndexValue(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor values,
                         Tensor::Allocate(ElementType::kI64, dims));
  GRAFT_RETURN_IF_ERROR(frame.ForEachLane(op, [&](int64_t lane) {
    const Index& index = op.attributes().GetIndex("value");
    absl::StatusOr<int64_t> value = frame.Evaluate(index);
    if (!value.ok()) value = frame.Evaluate(WithPositiveDivisors(index));
    GRAFT_ASSIGN_OR_RETURN(values.As<int64_t>()[lane], value);
    return absl::OkStatus();
  }));
  return frame.Yield(op, Converted(values, op.result().element()));
}

absl::Status Iota(const Op& op, Frame& frame) {
  const int64_t axis = op.attributes().GetInt("iota_dimension");
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor values,
                         Tensor::Allocate(ElementType::kI64, dims));
  Ints at(dims.size());
  for (int64_t& value : values.As<int64_t>()) {
    value = at[axis];
    Advance(at, dims);
  }
  return frame.Yield(op, Converted(values, op.result().element()));
}

absl::Status BroadcastInDim(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  const Ints& axes = op.attributes().GetInts("broadcast_dimensions");
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  const Ints own_strides = StridesOf(x);
  Ints strides(dims.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (x.dims()[axis] != 1) strides[axes[axis]] = own_strides[axis];
  }
  return frame.Yield(op, Strided(x, dims, 0, strides));
}

absl::Status Concatenate(const Op& op, Frame& frame) {
  const int64_t axis = op.attributes().GetInt("dimension");
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Allocate(op.result().element(), dims));
  Ints low(dims.size());
  for (int i = 0; i < op.num_operands(); ++i) {
    Place(frame.Operand(op, i), low, Ints(dims.size(), 1), result);
    low[axis] += frame.Operand(op, i).dims()[axis];
  }
  return frame.Yield(op, std::move(result));
}

absl::Status Pad(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(
      const Ints low,
      frame.Evaluate(op.attributes().GetIndexes("edge_padding_low")));
  Ints spacing = op.attributes().GetInts("interior_padding");
  spacing.resize(dims.size());
  for (int64_t& gap : spacing) ++gap;
  GRAFT_ASSIGN_OR_RETURN(Tensor result, Filled(frame.Operand(op, 1), dims));
  Place(frame.Operand(op), low, spacing, result);
  return frame.Yield(op, std::move(result));
}

absl::Status Reshape(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(int64_t bytes, CheckedBytes(x.element(), dims));
  if (bytes != x.bytes()) {
    return Invalid(x.type().ToString(), " can't take the shape ",
                   Shape::Static(dims).ToString());
  }
  return frame.Yield(op, x.Reinterpret(x.element(), dims));
}

absl::Status Reverse(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  Ints strides = StridesOf(x);
  int64_t first = 0;
  for (int64_t axis : op.attributes().GetInts("dimensions")) {
    first += (x.dims()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return frame.Yield(op, Strided(x, x.dims(), first, strides));
}

absl::Status Slice(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(
      const Ints start,
      frame.Evaluate(op.attributes().GetIndexes("start_indices")));
  const Ints& steps = op.attributes().GetInts("strides");
  Ints strides = StridesOf(x);
  int64_t first = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    first += start[axis] * strides[axis];
    if (!steps.empty() && dims[axis] > 1) strides[axis] *= steps[axis];
  }
  return frame.Yield(op, Strided(x, dims, first, strides));
}

absl::Status Transpose(const Op& op, Frame& frame) {
  return frame.Yield(op, Transposed(frame.Operand(op),
                                    op.attributes().GetInts("permutation")));
}

absl::Status ExtractLane(const Op& op, Frame& frame) {
  return frame.Yield(op, Strided(frame.Operand(op), {},
                                 op.attributes().GetInt("position"), {}));
}

absl::Status Shuffle(const Op& op, Frame& frame) {
  const Ints& lanes = op.attributes().GetInts("lanes");
  const int64_t width = frame.Operand(op).size();
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Allocate(op.result().element(), dims));
  for (int64_t i = 0; i < result.size(); ++i) {
    CopyElement(frame.Operand(op, lanes[i] < width ? 0 : 1), lanes[i] % width,
                result, i);
  }
  return frame.Yield(op, std::move(result));
}

}  // namespace run
}  // namespace graft::interpreter
