// A gather or a dynamic slice is one reindex.

#include <utility>

#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {

std::vector<Value> IndexComponents(Value indices, const SliceNumbers& numbers) {
  const int64_t axis = numbers.index_vector_dim;
  if (axis == indices.rank()) return {indices};

  std::vector<Index> others = indices.dims();
  others.erase(others.begin() + axis);
  std::vector<Value> components(numbers.indexed.size());
  for (int64_t i = 0; i < std::ssize(components); ++i) {
    components[i] = Reshape(SliceAlong(indices, axis, i, i + 1), Shape(others));
  }
  return components;
}

Replacement ExpandDynamicSlice(const Match& m, Builder& /*b*/) {
  const Op& op = m.root();
  const Value x = op.operand(0);
  std::vector<ClampedIndex> starts;
  std::vector<int> moved;
  for (int d = 0; d < x.rank(); ++d) {
    const Index slack = x.dims()[d] - op.result().dims()[d];
    if (slack == 0) continue;
    starts.push_back({op.operand(1 + d), 0, slack + 1});
    moved.push_back(d);
  }
  return Reindex(x, 0, op.result().shape(), starts,
                 [&](auto position, auto start) {
                   Source source{{position.begin(), position.end()}};
                   for (size_t i = 0; i < moved.size(); ++i) {
                     source.at[moved[i]] = position[moved[i]] + start[i];
                   }
                   return source;
                 });
}

Replacement ExpandGather(const Match& m, Builder& /*b*/) {
  const Op& op = m.root();
  const SliceNumbers numbers(SliceNumbers::kGather, op.attributes());
  const Value x = op.operand(0);
  const Shape& shape = op.result().shape();
  const std::vector<Index>& sizes = op.attributes().GetIndexes("slice_sizes");
  std::vector<ClampedIndex> starts;
  for (const Value component : IndexComponents(op.operand(1), numbers)) {
    const int64_t d = numbers.indexed[starts.size()];
    starts.push_back({BroadcastInDim(component, shape,
                                     AxesBut(shape.rank(), numbers.window)),
                      0, x.dims()[d] - sizes[d] + 1});
  }
  return Reindex(x, 0, shape, starts, [&](auto position, auto start) {
    return Source{numbers.OperandAt(position, start)};
  });
}

}  // namespace graft
