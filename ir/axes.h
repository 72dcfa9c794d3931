// Lists of axes, as the attributes of gather, scatter and the window ops hold.

#ifndef GRAFT_IR_AXES_H_
#define GRAFT_IR_AXES_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/attributes.h"

namespace graft {

// The axes below `rank` that are in neither list, in order.
std::vector<int64_t> AxesBut(int rank, absl::Span<const int64_t> first,
                             absl::Span<const int64_t> second = {});

// The dimension numbers of a gather or a scatter, which mirror each other. Both
// relate an operand, its indices, and "slices": the result, or the updates.
struct SliceNumbers {
  // The attribute that holds each list.
  struct Names {
    const char* window;
    const char* collapsed;
    const char* operand_batching;
    const char* indices_batching;
    const char* indexed;
  };
  static constexpr Names kGather = {
      "offset_dims", "collapsed_slice_dims", "operand_batching_dims",
      "start_indices_batching_dims", "start_index_map"};
  static constexpr Names kScatter = {
      "update_window_dims", "inserted_window_dims", "input_batching_dims",
      "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};

  SliceNumbers(const Names& names, const Attributes& attributes);

  // The operand's axis for each of `window`.
  std::vector<int64_t> OperandWindow(int operand_rank) const {
    return AxesBut(operand_rank, collapsed, operand_batching);
  }
  // The slices' axis for each of `operand_batching`.
  std::vector<int64_t> SliceBatching(int slices_rank) const;
  // The operand's coordinates for an element of the slices, given the index
  // vector of its slice.
  std::vector<Index> OperandAt(absl::Span<const Index> at,
                               absl::Span<const Index> starts) const;

  std::vector<int64_t> window;            // Axes of the slices.
  std::vector<int64_t> collapsed;         // Axes of the operand.
  std::vector<int64_t> operand_batching;  // Axes of the operand.
  std::vector<int64_t> indices_batching;  // Axes of the indices.
  std::vector<int64_t> indexed;           // The axis that each index moves.
  int64_t index_vector_dim;
};

// One axis of a reduce_window or select_and_scatter, with defaults filled in.
struct WindowAxis {
  // The number of windows along an axis of that length.
  Index Count(const Index& length) const;

  Index size;
  int64_t stride;
  int64_t base_dilation;
  int64_t dilation;
  Index low;
  Index high;
};

// Each list in `attributes` must be absent or have its full length.
std::vector<WindowAxis> WindowAxes(const Attributes& attributes);

}  // namespace graft

#endif  // GRAFT_IR_AXES_H_
