#include "graft/rewrite/lowerings/products/lower_dots.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/products/narrow_product.h"
#include "graft/rewrite/lowerings/products/tiled_product.h"
#include "graft/rewrite/lowerings/tensor_parts.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// Tiles and libraries pay only if they use each element many times.
constexpr int64_t kMaxSkinnySize = 2;
constexpr int64_t kMaxSmallMatrix = 64;
constexpr int64_t kMaxSmallProduct = 4096;
// Fusion unrolls a sum, or a last axis, of this size.
constexpr int64_t kMaxUnrolledSize = 8;
// Smaller matrices are better off with the lanes on their batch.
constexpr int64_t kMinTiledSize = 5;
// A shorter row is not worth a group of threads.
constexpr int64_t kMinSharedDepth = 128;
// Keeps a look back along a long chain from taking quadratic time.
constexpr int kMaxFoldedMoves = 4;

using Axes = std::vector<int64_t>;

Axes Range(size_t first, size_t count) {
  Axes range(count);
  std::iota(range.begin(), range.end(), first);
  return range;
}

ElementType SummedAs(const Op& dot) {
  const ElementType result = dot.result().element();
  if (!IsFloat(RealPartOf(result))) return result;
  int bytes = 4;
  for (const Value value : {dot.operand(0), dot.operand(1), dot.result()}) {
    const ElementType part = RealPartOf(value.element());
    if (IsFloat(part)) bytes = std::max(bytes, ByteWidth(part));
  }
  return *TypeOfWidth(ClassOf(result), IsComplex(result) ? 2 * bytes : bytes);
}

// ---- The choice of a form.

// Sizes, up to the largest that makes a difference.
struct Bounds {
  explicit Bounds(const ProductSizes& sizes)
      : batch(Of(sizes.batch)),
        m(Of(sizes.m)),
        n(Of(sizes.n)),
        k(Of(sizes.k)) {}

  static int64_t Of(const Index& size) {
    return std::min(ConstantUpperBound(size).value_or(kMaxSmallProduct),
                    kMaxSmallProduct);
  }

  bool IsLarge() const {
    return std::min({m, n, k}) > kMaxSkinnySize &&
           std::min({m * n, m * k, n * k}) > kMaxSmallMatrix &&
           m * n * k > kMaxSmallProduct;
  }

  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
};

bool SuitsTiles(const Bounds& of, ElementType result) {
  if (!IsFloat(RealPartOf(result)) && ByteWidth(result) < 4) return false;
  // A plain sum would read the matrix once for each of two rows.
  const bool has_two_rows = of.m == 2 && std::min(of.n, of.k) > kMinSharedDepth;
  const bool is_many_small = !IsComplex(result) &&
                             std::min({of.m, of.n, of.k}) >= kMinTiledSize &&
                             of.batch * of.m * of.n * of.k > kMaxSmallProduct;
  return of.IsLarge() || has_two_rows || is_many_small;
}

// ---- The library call.

// Where the elements of a tensor lie in `data`.
struct Strided {
  // Looks through up to `moves` transposes and broadcasts.
  static Strided Find(Value value, int moves) {
    const Op* op = moves > 0 ? value.op() : nullptr;
    const bool transposes = op != nullptr && op->Is(Opcode::kTranspose);
    Strided found = {value, std::vector<Index>(value.rank())};
    if (!transposes && (op == nullptr || !op->Is(Opcode::kBroadcastInDim))) {
      for (int d = 0; d < value.rank(); ++d)
        found.strides[d] = Product(absl::MakeSpan(value.dims()).subspan(d + 1));
      return found;
    }
    const Strided from = Find(op->operand(0), moves - 1);
    const Axes& axes = op->attributes().GetInts(
        transposes ? "permutation" : "broadcast_dimensions");
    found.data = from.data;
    for (size_t d = 0; d < axes.size(); ++d) {
      if (transposes) {
        found.strides[d] = from.strides[axes[d]];
      } else if (op->operand(0).dims()[d] != 1) {
        found.strides[axes[d]] = from.strides[d];
      }
    }
    return found;
  }

  Value data;
  std::vector<Index> strides;
};

// The stride of the one axis that `axes` amount to, if they do.
std::optional<Index> MergedStride(const std::vector<Index>& dims,
                                  const std::vector<Index>& strides,
                                  const Axes& axes) {
  std::optional<Index> merged;
  for (const int64_t axis : axes) {
    if (dims[axis] == 1) continue;
    if (merged && *merged != strides[axis] * dims[axis]) return std::nullopt;
    merged = strides[axis];
  }
  return merged.value_or(0);
}

// With a stride for each of the factor's groups of axes. It is copied only if
// BLAS can't read it where it is.
Strided AsMatrices(const Factor& factor) {
  for (const int moves : {kMaxFoldedMoves, 0}) {
    const Strided all = Strided::Find(factor.value, moves);
    std::vector<Index> merged;
    for (const Axes& axes : factor.groups) {
      if (const auto stride =
              MergedStride(factor.value.dims(), all.strides, axes))
        merged.push_back(*stride);
    }
    if (merged.size() == 3 && merged[1] != 0 && merged[2] != 0 &&
        (merged[1] == 1 || merged[2] == 1)) {
      return {all.data, merged};
    }
  }
  const Index columns = factor.SizeOf(factor.contracting());
  return {Transpose(factor.value, Joined(factor.groups)),
          {factor.SizeOf(factor.free()) * columns, columns, 1}};
}

// Any order of the terms will do, and that of an operand's axes can merge.
void SortContractingAxes(Factor& left, Factor& right) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (size_t i = 0; i < left.contracting().size(); ++i)
    pairs.emplace_back(left.contracting()[i], right.contracting()[i]);
  std::sort(pairs.begin(), pairs.end());
  for (size_t i = 0; i < pairs.size(); ++i)
    std::tie(left.groups[2][i], right.groups[2][i]) = pairs[i];
}

Value CallGemm(const Factor& left, const Factor& right, const Op& dot,
               Builder& builder) {
  const ProductSizes sizes = ProductSizes::Of(left, right);
  const Strided a = AsMatrices(left);
  Strided b = AsMatrices(right);
  std::swap(b.strides[1], b.strides[2]);

  // The library itself sums halves in f32, on tensor cores.
  const ElementType half = a.data.element();
  const bool takes_halves = IsHalf(half) && b.data.element() == half &&
                            SummedAs(dot) == ElementType::kF32;
  const ElementType operands = takes_halves ? half : SummedAs(dot);
  const ElementType result =
      dot.result().element() == operands ? operands : SummedAs(dot);
  const auto buffer = [&](Value tensor) {
    return BufferOf(Convert(tensor, operands), builder);
  };
  OpSpec gemm = {Opcode::kGemm,
                 {buffer(a.data), buffer(b.data),
                  NewBuffer(dot.result().type().WithElement(result), builder)},
                 {{"m", sizes.m},
                  {"n", sizes.n},
                  {"k", sizes.k},
                  {"batch", sizes.batch},
                  {"a_strides", a.strides},
                  {"b_strides", b.strides}}};
  if (result != operands) gemm.attributes.Set("widens", true);
  const Value product = gemm.operands[2];
  builder.Create(std::move(gemm));
  return ContentsOf(product, builder);
}

// ---- Generated code.

// With a new first axis.
Value Stacked(Value first, Value second) {
  const Shape one(Joined<Index>({{{1}, first.dims()}}));
  return Concatenate({Reshape(first, one), Reshape(second, one)}, 0);
}

// One real product: [[re a, -im a], [im a, re a]] times [re b, im b].
Value ComplexAsReal(const Factor& left, const Factor& right,
                    ElementType element) {
  const Value a = Convert(left.value, element);
  const Value b = Convert(right.value, element);
  const auto after = [](int64_t added, const Factor& factor) {
    DotAxes axes = {factor.batching(), factor.contracting()};
    for (int64_t& axis : axes.batching) axis += added;
    for (int64_t& axis : axes.contracting) axis += added;
    axes.contracting.insert(axes.contracting.begin(), added - 1);
    return axes;
  };
  const Value parts =
      DotGeneral(Stacked(Stacked(Real(a), -Imag(a)), Stacked(Imag(a), Real(a))),
                 Stacked(Real(b), Imag(b)), after(2, left), after(1, right));
  const int64_t axis = std::ssize(left.batching());
  return Complex(SliceAlong(parts, axis, 0, 1), SliceAlong(parts, axis, 1, 2));
}

Value SumProducts(const Factor& left, const Factor& right, const Op& dot) {
  std::vector<Index> dims = dot.result().dims();
  const Axes summed = Range(dims.size(), left.contracting().size());
  for (const int64_t axis : left.contracting())
    dims.push_back(left.value.dims()[axis]);

  const ElementType element = SummedAs(dot);
  const auto spread = [&](const Factor& factor, size_t first_free) {
    const Axes from = Joined(factor.groups);
    const Axes to =
        Joined<int64_t>({Range(0, factor.batching().size()),
                         Range(first_free, factor.free().size()), summed});
    Axes places(from.size());
    for (size_t i = 0; i < from.size(); ++i) places[from[i]] = to[i];
    return BroadcastInDim(Convert(factor.value, element), Shape(dims), places);
  };
  const Value a = spread(left, left.batching().size());
  const Value b = spread(right, left.batching().size() + left.free().size());
  const bool logical = element == ElementType::kBool;
  const Value terms = logical ? a & b : a * b;
  if (!summed.empty())
    return ReduceWith(logical ? Opcode::kOr : Opcode::kAdd, terms, summed);
  // Even a sum of one term starts from +0, and so is never -0.
  return IsFloat(RealPartOf(element)) ? terms + 0 : terms;
}

// In the order of the result's elements, but of any shape and type.
Value Multiply(const Op& dot, const Target& target, Builder& b) {
  Factor left(dot, 0);
  Factor right(dot, 1);
  ProductSizes sizes = ProductSizes::Of(left, right);
  // In a loop over time, small products are worth more fused than tiled.
  for (const Op* outer = dot.parent(); outer != nullptr;
       outer = outer->parent()) {
    if (IsHostLoop(*outer)) sizes.batch = 1;
  }
  const ProductForm form = FormOf(sizes, dot.result().element(), target);
  if (form == ProductForm::kSum) return SumProducts(left, right, dot);
  SortContractingAxes(left, right);
  const ElementType element = SummedAs(dot);
  if (form == ProductForm::kLibrary) return CallGemm(left, right, dot, b);
  if (form == ProductForm::kNarrow)
    return NarrowProduct(left, right, element, b);
  return IsComplex(element)
             ? ComplexAsReal(left, right, element)
             : TiledProduct(left, right, element, target.product_tile, b);
}

// (a b)' is b' a', and dot_general transposes its operands for nothing.
Replacement SwapFactors(const Match& match, Builder&) {
  const Op* dot = match.root().operand(0).DefinedBy(Opcode::kDotGeneral);
  if (dot == nullptr || !dot->result().HasOneUse())
    return Decline("it is not the only use of a product");
  const Factor left(*dot, 0);
  const Factor right(*dot, 1);
  const size_t batch = left.batching().size();
  if (match.root().attributes().GetInts("permutation") !=
      Joined<int64_t>({Range(0, batch),
                       Range(batch + left.free().size(), right.free().size()),
                       Range(batch, left.free().size())})) {
    return Decline("it does not swap the product's rows and columns");
  }
  return DotGeneral(
      right.value, left.value, {right.batching(), right.contracting()},
      {left.batching(), left.contracting()}, dot->result().element());
}

}  // namespace

ProductForm FormOf(const ProductSizes& sizes, ElementType result,
                   const Target& target) {
  const Bounds bounds(sizes);
  if (target.product_tile.rows > 0)
    return SuitsTiles(bounds, result) ? ProductForm::kTiles : ProductForm::kSum;
  if (!IsFloat(RealPartOf(result)) || !bounds.IsLarge())
    return ProductForm::kSum;
  if (!IsFloat(result) || IsHalf(result)) return ProductForm::kLibrary;
  if (IsNarrow(sizes.n)) {
    return bounds.n <= kMaxUnrolledSize || bounds.k < kMinSharedDepth
               ? ProductForm::kSum
               : ProductForm::kNarrow;
  }
  return IsNarrow(sizes.m) ? ProductForm::kNarrow : ProductForm::kLibrary;
}

absl::Status LowerDots(Module& module, const Target& target) {
  // First, or the product would be gone before its transpose is visited.
  GRAFT_RETURN_IF_ERROR(ApplyRules(
      module, {Rule("transposed-dot", Opcode::kTranspose, SwapFactors)},
      RewriteOptions::Lowering({})));
  const Rule rules[] = {
      Rule("dot", Opcode::kDotGeneral, [&](const Match& m, Builder& b) {
        const Value result = m.root().result();
        return Convert(Reshape(Multiply(m.root(), target, b), result.shape()),
                       result.element());
      })};
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kDotGeneral);
                    }));
}

}  // namespace graft
