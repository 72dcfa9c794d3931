#include "graft/rewrite/lowerings/products/narrow_product.h"

#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/products/product_read.h"

namespace graft {
namespace {

using Indexes = std::vector<Index>;
using Values = std::vector<Value>;

}  // namespace

Value NarrowProduct(const Factor& left, const Factor& right,
                    ElementType element, Builder& b) {
  const bool few_columns = IsNarrow(right.SizeOf(right.free()));
  const Factor& wide = few_columns ? left : right;
  const Factor& narrow = few_columns ? right : left;
  const int64_t count = narrow.SizeOf(narrow.free()).constant();
  const auto dims = [&](Iterator iterator, absl::string_view stem, int group) {
    return DimsOver(b, iterator, stem, wide.DimsOf(wide.groups[group]));
  };
  const std::vector<LoopDim> batch = dims(Iterator::kParallel, "batch", 0);
  const std::vector<LoopDim> free = dims(Iterator::kParallel, "i", 1);
  const std::vector<LoopDim> depth = dims(Iterator::kReduction, "k", 2);
  const auto in_product = [&](const Indexes& of_batch, const Indexes& of_wide,
                              const Index& of_narrow) {
    return few_columns ? Joined<Index>({of_batch, of_wide, {of_narrow}})
                       : Joined<Index>({of_batch, {of_narrow}, of_wide});
  };

  const FactorPosition position(wide, b);
  const Read read =
      position.read.ThroughWindows().value_or(position.read.BeforeMoves());
  const Indexes at = read.At(
      position.all(), VariablesOf(Joined<LoopDim>({batch, free, depth})));
  // Threads that share a sum then read neighbours.
  const Value rows =
      Reshape(Arranged(narrow, Joined(narrow.groups)),
              Shape(Joined<Index>({wide.DimsOf(wide.batching()),
                                   {count},
                                   wide.DimsOf(wide.contracting())})));
  const Value product = NewBuffer(
      Type::Ranked(element, in_product(wide.DimsOf(wide.batching()),
                                       wide.DimsOf(wide.free()), count)),
      b);
  const LoopSpec loop = {Joined<LoopDim>({batch, free}),
                         {BufferOf(read.data, b), BufferOf(rows, b)},
                         {product}};
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    const auto terms = [&](auto) {
      const Value x = Convert(LoadInside(b, buffers[0], at), element);
      Values products;
      for (int64_t j = 0; j < count; ++j) {
        const Value y = b.Load(
            buffers[1],
            Joined<Index>({VariablesOf(batch), {j}, VariablesOf(depth)}));
        products.push_back(x * Convert(y, element));
      }
      return products;
    };
    const Values sums =
        b.Loop({.dims = depth,
                .initial_values = Values(count, b.Constant(element, 0)),
                .combiner = AddPairs},
               terms);
    for (int64_t j = 0; j < std::ssize(sums); ++j) {
      b.Store(sums[j], buffers[2],
              in_product(VariablesOf(batch), VariablesOf(free), j));
    }
    return Values();
  });
  return ContentsOf(product, b);
}

}  // namespace graft
