// Pairwise combination, for reduce, group_reduce and loops with a combiner.

#ifndef GRAFT_IR_INTERPRETER_REDUCTION_H_
#define GRAFT_IR_INTERPRETER_REDUCTION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {

// A combiner region, applied to values of any one shape. Sums and products of
// f16 and bf16 are carried in f32, between Widen and Narrow.
class Combiner {
 public:
  Combiner(const Block& region, Frame& frame);

  absl::StatusOr<Data> Widen(Data values) const;
  absl::StatusOr<Data> Narrow(Data values) const;
  absl::StatusOr<Data> Combine(const Data& left, const Data& right) const;

 private:
  absl::StatusOr<Data> RunRegion(const Data& left, const Data& right) const;
  absl::StatusOr<Data> RunOnEachElement(const Data& arguments) const;

  const Block* region_;
  Frame* frame_;
  // For each result, the op if it is a plain sum or product.
  std::vector<std::optional<Opcode>> arithmetic_;
  // True if the region takes scalars, and can't be given whole tensors.
  bool needs_scalars_ = false;
};

// Combines a stream of contributions as a balanced tree, keeping their order.
class Accumulator {
 public:
  Accumulator(const Block& region, Frame& frame) : combiner_(region, frame) {}

  absl::Status Add(Data contributions);
  absl::StatusOr<Data> Finish(Data initial_values) const;

 private:
  Combiner combiner_;
  int64_t count_ = 0;
  std::vector<Data> subtrees_;  // One for each set bit of the count.
};

}  // namespace graft::interpreter

#endif  // GRAFT_IR_INTERPRETER_REDUCTION_H_
