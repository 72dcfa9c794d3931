#include "graft/ir/axes.h"

#include "absl/algorithm/container.h"

namespace graft {

std::vector<int64_t> AxesBut(int rank, absl::Span<const int64_t> first,
                             absl::Span<const int64_t> second) {
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!absl::c_linear_search(first, axis) &&
        !absl::c_linear_search(second, axis)) {
      axes.push_back(axis);
    }
  }
  return axes;
}

SliceNumbers::SliceNumbers(const Names& names, const Attributes& attributes)
    : window(attributes.GetInts(names.window)),
      collapsed(attributes.GetInts(names.collapsed)),
      operand_batching(attributes.GetInts(names.operand_batching)),
      indices_batching(attributes.GetInts(names.indices_batching)),
      indexed(attributes.GetInts(names.indexed)),
      index_vector_dim(attributes.GetInt("index_vector_dim")) {}

std::vector<int64_t> SliceNumbers::SliceBatching(int slices_rank) const {
  const std::vector<int64_t> batch = AxesBut(slices_rank, window);
  std::vector<int64_t> axes = indices_batching;
  for (int64_t& axis : axes)
    axis = batch[axis > index_vector_dim ? axis - 1 : axis];
  return axes;
}

std::vector<Index> SliceNumbers::OperandAt(
    absl::Span<const Index> at, absl::Span<const Index> starts) const {
  std::vector<Index> position(window.size() + collapsed.size() +
                              operand_batching.size());
  const std::vector<int64_t> targets =
      OperandWindow(static_cast<int>(position.size()));
  const std::vector<int64_t> batching =
      SliceBatching(static_cast<int>(at.size()));
  for (size_t i = 0; i < window.size(); ++i)
    position[targets[i]] = at[window[i]];
  for (size_t i = 0; i < batching.size(); ++i)
    position[operand_batching[i]] = at[batching[i]];
  for (size_t i = 0; i < indexed.size(); ++i)
    position[indexed[i]] = position[indexed[i]] + starts[i];
  return position;
}

Index WindowAxis::Count(const Index& length) const {
  const Index padded =
      low + length + Max(length - 1, 0) * (base_dilation - 1) + high;
  const Index span = (size - 1) * dilation + 1;
  return Max(FloorDiv(padded - span, stride) + 1, 0);
}

std::vector<WindowAxis> WindowAxes(const Attributes& attributes) {
  const std::vector<Index>& padding = attributes.GetIndexes("padding");
  std::vector<WindowAxis> axes;
  for (const Index& size : attributes.GetIndexes("window_dimensions")) {
    const size_t d = axes.size();
    const auto factor = [&](absl::string_view name) {
      const std::vector<int64_t>& list = attributes.GetInts(name);
      return list.empty() ? 1 : list[d];
    };
    axes.push_back({.size = size,
                    .stride = factor("window_strides"),
                    .base_dilation = factor("base_dilations"),
                    .dilation = factor("window_dilations"),
                    .low = padding.empty() ? 0 : padding[2 * d],
                    .high = padding.empty() ? 0 : padding[2 * d + 1]});
  }
  return axes;
}

}  // namespace graft
