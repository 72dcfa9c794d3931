#include "graft/rewrite/lowerings/lower_dots.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "graft/ir/linear_algebra.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/dot_factor.h"
#include "graft/rewrite/lowerings/tiled_product.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// A library call pays for packing its operands only if it uses each many times.
constexpr int64_t kMaxSkinnySize = 2;
constexpr int64_t kMaxSmallMatrix = 64;
constexpr int64_t kMaxSmallProduct = 4096;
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

Replacement CallGemm(const Match& match, Builder& builder) {
  const Op& dot = match.root();
  Factor left(dot, 0);
  Factor right(dot, 1);
  const Index m = left.SizeOf(left.free());
  const Index n = right.SizeOf(right.free());
  const Index k = left.SizeOf(left.contracting());
  if (!IsLibraryProduct(dot.result().element(), m, n, k))
    return Decline("it is small, skinny, or not of floats");
  SortContractingAxes(left, right);
  const Strided a = AsMatrices(left);
  Strided b = AsMatrices(right);
  std::swap(b.strides[1], b.strides[2]);

  const ElementType element = SummedAs(dot);
  const auto buffer = [&](Value tensor) {
    return builder.Make({Opcode::kToBuffer, {Convert(tensor, element)}});
  };
  const std::vector<Value> operands = {
      buffer(a.data), buffer(b.data),
      builder.Alloc(dot.result().type().WithElement(element).AsBuffer(),
                    {{"uninitialized", true}})};
  builder.Create({Opcode::kGemm,
                  operands,
                  {{"m", m},
                   {"n", n},
                   {"k", k},
                   {"batch", left.SizeOf(left.batching())},
                   {"a_strides", a.strides},
                   {"b_strides", b.strides}}});
  return Convert(builder.Make({Opcode::kToTensor, {operands[2]}}),
                 dot.result().element());
}

// ---- Generated code.

Replacement TileProduct(const Op& dot, const ProductTile& tile,
                        Builder& builder) {
  Factor left(dot, 0);
  Factor right(dot, 1);
  const ElementType element = SummedAs(dot);
  if (!IsLibraryProduct(element, left.SizeOf(left.free()),
                        right.SizeOf(right.free()),
                        left.SizeOf(left.contracting())) ||
      !CanTileProduct(left, right, element, tile)) {
    return Decline(
        "it is not a large real product of moderate depth, on a target with "
        "tiles");
  }
  SortContractingAxes(left, right);
  const Value product = TiledProduct(left, right, element, tile, builder);
  return Convert(Reshape(product, dot.result().shape()),
                 dot.result().element());
}

Replacement SumProducts(const Match& match, Builder&) {
  const Op& dot = match.root();
  const Factor left(dot, 0);
  const Factor right(dot, 1);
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
  Value sum = logical ? a & b : a * b;
  if (!summed.empty())
    sum = ReduceWith(logical ? Opcode::kOr : Opcode::kAdd, sum, summed);
  return Convert(sum, dot.result().element());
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

bool IsLibraryProduct(ElementType result, const Index& m, const Index& n,
                      const Index& k) {
  const auto bound = [](const Index& size) {
    return std::min(ConstantUpperBound(size).value_or(kMaxSmallProduct),
                    kMaxSmallProduct);
  };
  std::array<int64_t, 3> sizes = {bound(m), bound(n), bound(k)};
  std::sort(sizes.begin(), sizes.end());
  return IsFloat(RealPartOf(result)) && sizes[0] > kMaxSkinnySize &&
         sizes[0] * sizes[1] > kMaxSmallMatrix &&
         sizes[0] * sizes[1] * sizes[2] > kMaxSmallProduct;
}

absl::Status LowerDots(Module& module, const Target& target) {
  // First, or the product would be gone before its transpose is visited.
  GRAFT_RETURN_IF_ERROR(ApplyRules(
      module, {Rule("transposed-dot", Opcode::kTranspose, SwapFactors)},
      RewriteOptions::Lowering({})));
  const Rule rules[] = {
      Rule("dot-by-tiles", Opcode::kDotGeneral,
           [&](const Match& m, Builder& b) {
             return TileProduct(m.root(), target.product_tile, b);
           }),
      Rule("dot-by-gemm", Opcode::kDotGeneral, CallGemm),
      Rule("dot-by-sum", Opcode::kDotGeneral, SumProducts),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kDotGeneral);
                    }));
}

}  // namespace graft
