// The type inference of gather, scatter, dynamic slices, windows and sorting.

#include <algorithm>
#include <initializer_list>

#include "graft/ir/axes.h"
#include "graft/ir/inference/context.h"

namespace graft::infer {
namespace {

using Ints = std::vector<int64_t>;

bool SameShapes(Context& c, int first, int count) {
  for (int i = first + 1; i < first + count; ++i) {
    if (!c.SameShape(c.type(first).shape, c.type(i).shape,
                     "the inputs' shapes differ")) {
      return false;
    }
  }
  return true;
}

std::vector<Type> ScalarsLike(Context& c, int first, int count) {
  std::vector<Type> types(count);
  for (int i = 0; i < count; ++i) {
    types[i] = Type::Scalar(c.type(first + i).element);
  }
  return types;
}

// That the region maps two scalars of each type to a bool.
bool Comparator(Context& c, const Block& region, absl::Span<const Type> types) {
  std::vector<Type> arguments;
  for (const Type& type : types) arguments.insert(arguments.end(), 2, type);
  return c.ScalarRegion(region, "a comparator") &&
         c.SameTypes(region.arguments(), arguments,
                     "the comparator's arguments") &&
         c.SameTypes(region.returned(), {Type::Scalar(ElementType::kBool)},
                     "the comparator's result");
}

bool Integers(Context& c, int operand) {
  return IsInteger(c.type(operand).element) ||
         c.Fail("indices must be integers, not ", c.type(operand).ToString(),
                "; convert them first");
}

bool FitsIn(Context& c, const Index& size, const Index& dim) {
  return c.AtMost(0, size, "a slice's size is negative") &&
         c.AtMost(size, dim, "a slice is larger than the operand");
}

// That a slice fits operand 0, and that its starts are the operands from
// `first` on.
bool SliceAtStarts(Context& c, const std::vector<Index>& sizes, int first) {
  const int rank = c.type(0).rank();
  if (c.num_operands() - first != rank) {
    return c.Fail("it needs a start index for each of the ", rank,
                  " axes, but has ", c.num_operands() - first);
  }
  for (int d = 0; d < rank; ++d) {
    if (!c.Scalar(first + d) || !Integers(c, first + d) ||
        !FitsIn(c, sizes[d], c.type(0).dims()[d])) {
      return false;
    }
  }
  return true;
}

// ---- Gather and scatter.

bool SortedAxes(Context& c, const Ints& axes, int rank, const char* name) {
  return c.Axes(axes, rank, name) &&
         (std::is_sorted(axes.begin(), axes.end()) ||
          c.Fail("'", name, "' must be in ascending order"));
}

bool Disjoint(Context& c, const char* first, const char* second) {
  for (const int64_t axis : c.attributes().GetInts(first)) {
    const Ints& others = c.attributes().GetInts(second);
    if (std::count(others.begin(), others.end(), axis) > 0) {
      return c.Fail("axis ", axis, " is in both '", first, "' and '", second,
                    "'");
    }
  }
  return true;
}

bool IndexVectors(Context& c, const SliceNumbers::Names& names,
                  const SliceNumbers& numbers, const Type& indices) {
  const int64_t axis = numbers.index_vector_dim;
  if (axis < 0 || axis > indices.rank()) {
    return c.Fail("'index_vector_dim' must be from 0 to the indices' rank, ",
                  indices.rank(), ", not ", axis);
  }
  return c.Equal(axis < indices.rank() ? indices.dims()[axis] : 1,
                 std::ssize(numbers.indexed),
                 absl::StrCat("'", names.indexed,
                              "' needs an axis for each index in a vector"));
}

bool Batching(Context& c, const SliceNumbers::Names& names,
              const SliceNumbers& numbers, const Type& indices) {
  if (!c.Axes(numbers.indices_batching, indices.rank(),
              names.indices_batching) ||
      !c.Length(numbers.indices_batching.size(),
                numbers.operand_batching.size(), names.indices_batching)) {
    return false;
  }
  for (size_t i = 0; i < numbers.indices_batching.size(); ++i) {
    if (numbers.indices_batching[i] == numbers.index_vector_dim) {
      return c.Fail("'index_vector_dim' can't be a batching axis");
    }
    if (!c.Equal(c.type(0).dims()[numbers.operand_batching[i]],
                 indices.dims()[numbers.indices_batching[i]],
                 "the operand and the indices differ in a batching axis")) {
      return false;
    }
  }
  return true;
}

// The sizes of the indices, but for that of their vectors.
std::vector<Index> BatchSizes(const SliceNumbers& numbers,
                              const Type& indices) {
  std::vector<Index> sizes = indices.dims();
  if (numbers.index_vector_dim < indices.rank()) {
    sizes.erase(sizes.begin() + numbers.index_vector_dim);
  }
  return sizes;
}

// The operand is operand 0.
bool DimensionNumbers(Context& c, const SliceNumbers::Names& names,
                      int indices_operand) {
  const SliceNumbers numbers(names, c.attributes());
  const Type& indices = c.type(indices_operand);
  const int rank = c.type(0).rank();
  if (!Integers(c, indices_operand) ||
      !IndexVectors(c, names, numbers, indices)) {
    return false;
  }
  const size_t slices_rank =
      BatchSizes(numbers, indices).size() + numbers.window.size();
  return SortedAxes(c, numbers.window, static_cast<int>(slices_rank),
                    names.window) &&
         SortedAxes(c, numbers.collapsed, rank, names.collapsed) &&
         SortedAxes(c, numbers.operand_batching, rank,
                    names.operand_batching) &&
         c.Axes(numbers.indexed, rank, names.indexed) &&
         Disjoint(c, names.collapsed, names.operand_batching) &&
         Disjoint(c, names.indexed, names.operand_batching) &&
         c.Length(numbers.window.size(), numbers.OperandWindow(rank).size(),
                  names.window) &&
         Batching(c, names, numbers, indices);
}

bool UpdatesFit(Context& c, const Type& indices, const Type& updates) {
  const SliceNumbers numbers(SliceNumbers::kScatter, c.attributes());
  std::vector<Index> expected = BatchSizes(numbers, indices);
  const Ints targets = numbers.OperandWindow(c.type(0).rank());
  if (std::cmp_not_equal(updates.rank(), expected.size() + targets.size())) {
    return c.Fail("the updates must have rank ",
                  expected.size() + targets.size(), ", but are ",
                  updates.ToString());
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    const Index& size = updates.dims()[numbers.window[i]];
    if (!FitsIn(c, size, c.type(0).dims()[targets[i]])) return false;
    expected.insert(expected.begin() + numbers.window[i], size);
  }
  return c.SameShape(updates.shape, Shape(std::move(expected)),
                     "the updates' shape does not suit the indices");
}

// ---- Windows.

// Checks the windows over operand 0, and gives their number along each axis.
bool CountWindows(Context& c, std::vector<Index>& counts) {
  const Attributes& attributes = c.attributes();
  const size_t rank = c.type(0).rank();
  for (const char* name :
       {"window_strides", "base_dilations", "window_dilations"}) {
    const Ints& factors = attributes.GetInts(name);
    if (factors.empty()) continue;
    if (!c.Length(factors.size(), rank, name)) return false;
    if (*std::min_element(factors.begin(), factors.end()) < 1) {
      return c.Fail("'", name, "' must be positive");
    }
  }
  if (!c.Length(attributes.GetIndexes("window_dimensions").size(), rank,
                "window_dimensions") ||
      (attributes.Has("padding") &&
       !c.Length(attributes.GetIndexes("padding").size(), 2 * rank,
                 "padding"))) {
    return false;
  }
  for (const WindowAxis& axis : WindowAxes(attributes)) {
    counts.push_back(axis.Count(c.type(0).dims()[counts.size()]));
    // A cumulative sum of an empty axis has empty windows, but none of them.
    if (!c.AtMost(Min(counts.back(), 1), axis.size,
                  "'window_dimensions' must be positive")) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool DynamicSlice(Context& c) {
  const std::vector<Index>& sizes = c.attributes().GetIndexes("slice_sizes");
  c.Result(Type::Ranked(c.type(0).element, sizes));
  return c.RankedTensors() &&
         c.Length(sizes.size(), c.type(0).rank(), "slice_sizes") &&
         SliceAtStarts(c, sizes, 1);
}

bool DynamicUpdateSlice(Context& c) {
  if (!c.RankedTensors() || !c.SameElement(c.type(0), c.type(1))) return false;
  if (c.type(0).rank() != c.type(1).rank()) {
    return c.Fail("the ranks of ", c.type(0).ToString(), " and the update ",
                  c.type(1).ToString(), " differ");
  }
  c.Result(c.type(0));
  return SliceAtStarts(c, c.type(1).dims(), 2);
}

bool Gather(Context& c) {
  const std::vector<Index>& sizes = c.attributes().GetIndexes("slice_sizes");
  const int rank = c.type(0).rank();
  if (!c.RankedTensors() || !DimensionNumbers(c, SliceNumbers::kGather, 1) ||
      !c.Length(sizes.size(), rank, "slice_sizes")) {
    return false;
  }
  const SliceNumbers numbers(SliceNumbers::kGather, c.attributes());
  const Ints kept = numbers.OperandWindow(rank);
  for (const int64_t d : AxesBut(rank, kept)) {
    if (!c.AtMost(sizes[d], 1,
                  "a collapsed or batching axis needs a slice size of 1")) {
      return false;
    }
  }
  for (const int64_t d : AxesBut(rank, numbers.operand_batching)) {
    if (!FitsIn(c, sizes[d], c.type(0).dims()[d])) return false;
  }
  std::vector<Index> dims = BatchSizes(numbers, c.type(1));
  for (size_t i = 0; i < kept.size(); ++i) {
    dims.insert(dims.begin() + numbers.window[i], sizes[kept[i]]);
  }
  c.Result(Type::Ranked(c.type(0).element, std::move(dims)));
  return true;
}

bool Scatter(Context& c) {
  const int count = c.num_operands() / 2;
  if (c.num_operands() % 2 == 0) {
    return c.Fail("it takes inputs, indices, then an update for each input");
  }
  if (!c.RankedTensors() || !SameShapes(c, 0, count) ||
      !SameShapes(c, count + 1, count) ||
      !DimensionNumbers(c, SliceNumbers::kScatter, count) ||
      !UpdatesFit(c, c.type(count), c.type(count + 1))) {
    return false;
  }
  for (int i = 0; i < count; ++i) {
    if (!c.SameElement(c.type(i), c.type(count + 1 + i))) return false;
    c.Result(c.type(i));
  }
  return c.Combiner(*c.op().regions[0], ScalarsLike(c, 0, count));
}

bool ReduceWindow(Context& c) {
  const int count = c.num_operands() / 2;
  if (c.num_operands() % 2 != 0) {
    return c.Fail("it needs an initial value for each input");
  }
  std::vector<Index> dims;
  if (!c.RankedTensors() || !SameShapes(c, 0, count) ||
      !CountWindows(c, dims)) {
    return false;
  }
  for (int i = 0; i < count; ++i) {
    if (!c.Scalar(count + i) || !c.SameElement(c.type(i), c.type(count + i))) {
      return false;
    }
    c.Result(Type::Ranked(c.type(i).element, dims));
  }
  return c.Combiner(*c.op().regions[0], ScalarsLike(c, 0, count));
}

bool SelectAndScatter(Context& c) {
  std::vector<Index> windows;
  c.Result(c.type(0).WithElement(c.type(1).element));
  return c.RankedTensors() && CountWindows(c, windows) &&
         c.SameShape(c.type(1).shape, Shape(windows),
                     "the source needs one element for each window") &&
         c.Scalar(2) && c.SameElement(c.type(1), c.type(2)) &&
         Comparator(c, *c.op().regions[0], ScalarsLike(c, 0, 1)) &&
         c.Combiner(*c.op().regions[1], ScalarsLike(c, 1, 1));
}

bool Sort(Context& c) {
  const int64_t axis = c.attributes().GetInt("dimension");
  const int rank = c.type(0).rank();
  for (int i = 0; i < c.num_operands(); ++i) c.Result(c.type(i));
  return c.RankedTensors() && SameShapes(c, 0, c.num_operands()) &&
         c.Axes({axis < 0 && axis >= -rank ? axis + rank : axis}, rank,
                "dimension") &&
         Comparator(c, *c.op().regions[0], ScalarsLike(c, 0, c.num_operands()));
}

bool TopK(Context& c) {
  if (!c.RankedTensors()) return false;
  const Type& x = c.type(0);
  if (x.rank() == 0 || IsComplex(x.element)) {
    return c.Fail("it needs an axis of real numbers, not ", x.ToString());
  }
  std::vector<Index> dims = x.dims();
  dims.back() = c.attributes().GetIndex("k");
  c.Result(Type::Ranked(x.element, dims));
  c.Result(Type::Ranked(ElementType::kI32, dims));
  return c.AtMost(0, dims.back(), "'k' is negative") &&
         c.AtMost(dims.back(), x.dims().back(),
                  "'k' is larger than the last axis");
}

}  // namespace graft::infer
