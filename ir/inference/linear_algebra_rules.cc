// Products, convolutions, factorisations, solves and Fourier transforms, and
// the library calls that they become.

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/axes.h"
#include "graft/ir/inference/context.h"
#include "graft/ir/linear_algebra.h"

namespace graft::infer {
namespace {

// Empty after an error.
std::optional<ElementType> ProductElement(Context& c) {
  const std::string& name = c.attributes().GetString("preferred_element_type");
  if (name.empty() && !c.SameElement(c.type(0), c.type(1))) return std::nullopt;
  const std::optional<ElementType> result =
      name.empty() ? c.type(0).element : ElementTypeNamed(name);
  if (!result || result == ElementType::kI128) {
    c.Fail("'preferred_element_type' must be such as f32, not '", name, "'");
    return std::nullopt;
  }
  if (!IsComplex(*result) &&
      (IsComplex(c.type(0).element) || IsComplex(c.type(1).element))) {
    c.Fail("a complex operand needs a complex result, not ", name);
    return std::nullopt;
  }
  return result;
}

bool DistinctAxes(Context& c, const DotAxes& axes, int operand,
                  absl::string_view what) {
  std::vector<int64_t> all = axes.batching;
  all.insert(all.end(), axes.contracting.begin(), axes.contracting.end());
  return c.Axes(all, c.type(operand).rank(), what);
}

bool PairedAxes(Context& c, const std::vector<int64_t>& left,
                const std::vector<int64_t>& right, absl::string_view kind) {
  if (!c.Length(right.size(), left.size(),
                absl::StrCat("rhs_", kind, "_dimensions")))
    return false;
  const std::string complaint =
      absl::StrCat("the ", kind, " sizes of ", c.type(0).ToString(), " and ",
                   c.type(1).ToString(), " differ");
  for (size_t i = 0; i < left.size(); ++i) {
    if (!c.Equal(c.type(0).dims()[left[i]], c.type(1).dims()[right[i]],
                 complaint))
      return false;
  }
  return true;
}

bool IsLayout(Context& c, const ConvLayout& layout, absl::string_view of) {
  const int rank = c.type(0).rank();
  std::vector<int64_t> all = layout.spatial;
  all.insert(all.end(), {layout.batch, layout.feature});
  return c.Length(layout.spatial.size(), rank - 2,
                  absl::StrCat(of, "_spatial_dimensions")) &&
         c.Axes(all, rank, absl::StrCat(of, "_*_dimension"));
}

bool WindowList(Context& c, const std::vector<int64_t>& list,
                absl::string_view name, int64_t least) {
  for (const int64_t entry : list) {
    if (entry < least)
      return c.Fail("'", name, "' must be at least ", least, ", not ", entry);
  }
  return c.Length(list.size(), c.type(0).rank() - 2, name);
}

bool Groups(Context& c, const ConvOptions& o) {
  if (o.feature_groups < 1 || o.batch_groups < 1)
    return c.Fail("a group count must be positive");
  if (o.feature_groups > 1 && o.batch_groups > 1)
    return c.Fail("it can't have both feature groups and batch groups");
  const std::vector<Index>& input = c.type(0).dims();
  const std::vector<Index>& kernel = c.type(1).dims();
  return c.Equal(input[o.input.feature],
                 kernel[o.kernel.feature] * o.feature_groups,
                 "the input must have the kernel's input features once for "
                 "each feature group") &&
         c.Equal(Mod(input[o.input.batch], o.batch_groups), 0,
                 "the batch groups must divide the batch") &&
         c.Equal(Mod(kernel[o.kernel.batch], o.feature_groups * o.batch_groups),
                 0, "the groups must divide the output features");
}

Index WindowCount(Context& c, const ConvOptions& o, size_t axis) {
  const WindowAxis window = {c.type(1).dims()[o.kernel.spatial[axis]],
                             o.strides[axis],
                             o.input_dilation[axis],
                             o.kernel_dilation[axis],
                             o.padding[2 * axis],
                             o.padding[2 * axis + 1]};
  return window.Count(c.type(0).dims()[o.input.spatial[axis]]);
}

bool Matrices(Context& c) {
  if (!c.RankedTensors()) return false;
  const Type& a = c.type(0);
  if (!IsFloat(RealPartOf(a.element))) {
    return c.Fail("it needs a float or complex operand, not ",
                  NameOf(a.element), "; convert it first");
  }
  return a.rank() >= 2 ||
         c.Fail("it needs a rank of at least 2, not ", a.ToString());
}

bool HasBuffersOf(Context& c, absl::Span<const ElementType> elements) {
  for (int i = 0; i < c.num_operands(); ++i) {
    if (!c.RankedBuffer(i) ||
        !c.SameElement(c.type(i), Type::Scalar(elements[i])))
      return false;
  }
  return true;
}

bool HasSizes(Context& c, std::initializer_list<absl::string_view> sizes) {
  for (const absl::string_view size : sizes) {
    if (!c.AtMost(0, c.attributes().GetIndex(size), "a size is negative"))
      return false;
  }
  return true;
}

// Its first operand holds matrices, and the others hold `others`.
bool LapackCall(Context& c, ElementType others,
                std::initializer_list<absl::string_view> sizes) {
  const ElementType element = c.type(0).element;
  if (!IsFloat(RealPartOf(element)) || IsHalf(element))
    return c.Fail("it takes f32, f64, c64 and c128, not ", NameOf(element));
  return HasBuffersOf(c, {element, others, others}) && HasSizes(c, sizes);
}

bool HoldsBatchOf(Context& c, int operand, const Index& elements) {
  return c.Equal(c.attributes().GetIndex("batch") * elements,
                 c.type(operand).shape.NumElements(),
                 absl::StrCat("operand ", operand, " has the wrong size"));
}

bool HoldsStrided(Context& c, int operand, absl::string_view name,
                  const Index& rows, const Index& columns) {
  const std::vector<Index>& strides = c.attributes().GetIndexes(name);
  if (!c.Length(strides.size(), 3, name)) return false;
  for (const Index& stride : strides) {
    if (!c.AtMost(0, stride, "a stride is negative")) return false;
  }
  const Index last = (c.attributes().GetIndex("batch") - 1) * strides[0] +
                     (rows - 1) * strides[1] + (columns - 1) * strides[2];
  return c.AtMost(last + 1, c.type(operand).shape.NumElements(),
                  absl::StrCat("'", name, "' reach past the buffer"));
}

}  // namespace

bool DotGeneral(Context& c) {
  const DotAxes left = DotAxes::Of(c.attributes(), "lhs");
  const DotAxes right = DotAxes::Of(c.attributes(), "rhs");
  const std::optional<ElementType> element = ProductElement(c);
  if (!element || !c.RankedTensors() ||
      !DistinctAxes(c, left, 0, "lhs_*_dimensions") ||
      !DistinctAxes(c, right, 1, "rhs_*_dimensions") ||
      !PairedAxes(c, left.batching, right.batching, "batching") ||
      !PairedAxes(c, left.contracting, right.contracting, "contracting"))
    return false;
  std::vector<Index> dims;
  const auto append = [&](const Type& of, const std::vector<int64_t>& axes) {
    for (const int64_t axis : axes) dims.push_back(of.dims()[axis]);
  };
  append(c.type(0), left.batching);
  append(c.type(0), left.Free(c.type(0).rank()));
  append(c.type(1), right.Free(c.type(1).rank()));
  c.Result(Type::Ranked(*element, std::move(dims)));
  return true;
}

bool Convolution(Context& c) {
  const std::optional<ElementType> element = ProductElement(c);
  if (!element || !c.RankedTensors()) return false;
  const int rank = c.type(0).rank();
  if (rank < 2 || c.type(1).rank() != rank) {
    return c.Fail("the input and the kernel must have the same rank, of at ",
                  "least 2, but are ", c.type(0).ToString(), " and ",
                  c.type(1).ToString());
  }
  const ConvOptions o = ConvOptions::Of(c.attributes());
  if (!IsLayout(c, o.input, "input") || !IsLayout(c, o.kernel, "kernel") ||
      !IsLayout(c, o.output, "output") ||
      !WindowList(c, o.strides, "window_strides", 1) ||
      !WindowList(c, o.input_dilation, "lhs_dilation", 1) ||
      !WindowList(c, o.kernel_dilation, "rhs_dilation", 1) ||
      !WindowList(c, o.reversal, "window_reversal", 0) ||
      !c.Length(o.padding.size(), 2 * o.strides.size(), "padding") ||
      !Groups(c, o))
    return false;
  std::vector<Index> dims(rank);
  dims[o.output.batch] =
      FloorDiv(c.type(0).dims()[o.input.batch], o.batch_groups);
  dims[o.output.feature] = c.type(1).dims()[o.kernel.batch];
  for (size_t i = 0; i < o.strides.size(); ++i)
    dims[o.output.spatial[i]] = WindowCount(c, o, i);
  c.Result(Type::Ranked(*element, std::move(dims)));
  return true;
}

bool Cholesky(Context& c) {
  if (!Matrices(c)) return false;
  const std::vector<Index>& dims = c.type(0).dims();
  c.Result(c.type(0));
  return c.Equal(dims.end()[-2], dims.back(), "the matrix must be square");
}

bool Lu(Context& c) {
  if (!Matrices(c)) return false;
  const std::vector<Index>& dims = c.type(0).dims();
  std::vector<Index> steps(dims.begin(), dims.end() - 1);
  steps.back() = Min(steps.back(), dims.back());
  c.Result(c.type(0));
  c.Result(Type::Ranked(ElementType::kI32, std::move(steps)));
  return true;
}

bool LuPivotsToPermutation(Context& c) {
  if (!c.RankedTensors()) return false;
  if (c.type(0).element != ElementType::kI32 || c.type(0).rank() == 0) {
    return c.Fail("the pivots must be i32, with a rank of at least 1, not ",
                  c.type(0).ToString());
  }
  std::vector<Index> dims = c.type(0).dims();
  dims.back() = c.attributes().GetIndex("permutation_size");
  c.Result(Type::Ranked(ElementType::kI32, dims));
  return c.AtMost(c.type(0).dims().back(), dims.back(),
                  "there are more pivots than 'permutation_size'");
}

bool TriangularSolve(Context& c) {
  if (!c.RankedTensors() || !c.SameElement(c.type(0), c.type(1))) return false;
  const Type& a = c.type(0);
  const Type& b = c.type(1);
  if (!IsFloat(a.element) && !IsComplex(a.element)) {
    return c.Fail("it needs float or complex operands, not ", NameOf(a.element),
                  "; convert them first");
  }
  const int rank = a.rank();
  if (rank < 2 || b.rank() != rank) {
    return c.Fail("a and b must have the same rank, of at least 2, but are ",
                  a.ToString(), " and ", b.ToString());
  }
  for (int d = 0; d < rank - 2; ++d) {
    if (!c.Equal(a.dims()[d], b.dims()[d], "the batch sizes of a and b differ"))
      return false;
  }
  const bool left = c.attributes().GetBool("left_side");
  c.Result(b);
  return c.Equal(a.dims()[rank - 2], a.dims()[rank - 1], "a must be square") &&
         c.Equal(a.dims()[rank - 1], b.dims()[left ? rank - 2 : rank - 1],
                 left ? "b must have as many rows as a"
                      : "b must have as many columns as a");
}

bool Fft(Context& c) {
  if (!c.RankedTensors()) return false;
  const std::string& kind = c.attributes().GetString("fft_type");
  const std::vector<int64_t>& lengths = c.attributes().GetInts("fft_length");
  const ElementType element = c.type(0).element;
  if (kind == "RFFT" ? !IsFloat(element) || IsHalf(element)
                     : !IsComplex(element)) {
    return c.Fail(kind, " takes ",
                  kind == "RFFT" ? "f32 or f64" : "c64 or c128", ", not ",
                  NameOf(element), "; convert it first");
  }
  std::vector<Index> dims = c.type(0).dims();
  if (lengths.empty() || lengths.size() > 3 || lengths.size() > dims.size())
    return c.Fail(
        "'fft_length' must have 1 to 3 entries, and at most the rank");
  std::vector<Index> whole(dims.begin(), dims.end() - std::ssize(lengths));
  for (const int64_t length : lengths) {
    if (length < 0) return c.Fail("'fft_length' has a negative entry");
    whole.emplace_back(length);
  }
  std::vector<Index> halved = whole;
  if (lengths.back() > 0) halved.back() = lengths.back() / 2 + 1;
  if (kind == "RFFT") {
    c.Result(
        Type::Ranked(*TypeOfWidth(kComplexes, 2 * ByteWidth(element)), halved));
  } else {
    c.Result(
        Type::Ranked(kind == "IRFFT" ? RealPartOf(element) : element, whole));
  }
  return c.SameShape(c.type(0).shape, Shape(kind == "IRFFT" ? halved : whole),
                     "the shape does not suit 'fft_length'");
}

bool Gemm(Context& c) {
  const Index& m = c.attributes().GetIndex("m");
  const Index& n = c.attributes().GetIndex("n");
  const Index& k = c.attributes().GetIndex("k");
  const ElementType element = c.type(0).element;
  const bool widens = c.attributes().GetBool("widens");
  if (widens ? !IsHalf(element) : !IsFloat(RealPartOf(element))) {
    return c.Fail("it takes ", widens ? "f16 and bf16" : "floats", ", not ",
                  NameOf(element));
  }
  return HasBuffersOf(
             c, {element, element, widens ? ElementType::kF32 : element}) &&
         HasSizes(c, {"m", "n", "k", "batch"}) &&
         HoldsStrided(c, 0, "a_strides", m, k) &&
         HoldsStrided(c, 1, "b_strides", k, n) && HoldsBatchOf(c, 2, m * n);
}

bool Getrf(Context& c) {
  const Index& m = c.attributes().GetIndex("m");
  const Index& n = c.attributes().GetIndex("n");
  return LapackCall(c, ElementType::kI32, {"m", "n", "batch"}) &&
         HoldsBatchOf(c, 0, m * n) && HoldsBatchOf(c, 1, Min(m, n)) &&
         HoldsBatchOf(c, 2, 1);
}

bool Potrf(Context& c) {
  const Index& n = c.attributes().GetIndex("n");
  return LapackCall(c, ElementType::kI32, {"n", "batch"}) &&
         HoldsBatchOf(c, 0, n * n) && HoldsBatchOf(c, 1, 1);
}

bool Trsm(Context& c) {
  if (!LapackCall(c, c.type(0).element, {"m", "n", "batch"})) return false;
  const Attributes& attributes = c.attributes();
  const auto is_column_major = [&](absl::string_view name) {
    return attributes.GetString(name) == "column_major";
  };
  if (attributes.GetString("transpose_a") == "ADJOINT" &&
      is_column_major("a_layout") != is_column_major("b_layout")) {
    return c.Fail("ADJOINT needs a and b in the same layout");
  }
  const Index& m = attributes.GetIndex("m");
  const Index& n = attributes.GetIndex("n");
  const Index& batch = attributes.GetIndex("batch");
  const Index& order = attributes.GetBool("left_side") ? m : n;
  return c.Equal(order * order * (attributes.GetBool("shared_a") ? 1 : batch),
                 c.type(0).shape.NumElements(), "a has the wrong size") &&
         c.Equal(batch * m * n, c.type(1).shape.NumElements(),
                 "b has the wrong size");
}

}  // namespace graft::infer
