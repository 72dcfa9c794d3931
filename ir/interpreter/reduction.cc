#include "graft/ir/interpreter/reduction.h"

#include <algorithm>

#include "graft/ir/combiner.h"
#include "graft/ir/interpreter/elementwise.h"
#include "graft/ir/interpreter/movement.h"

namespace graft::interpreter {
namespace {

absl::StatusOr<Data> MapTensors(
    const Data& data,
    absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> map) {
  Data results(data.size());
  for (size_t i = 0; i < data.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(results[i].tensor, map(data[i].tensor));
  }
  return results;
}

bool RunsOnTensors(const Op& op) {
  return op.Has(kElementwise | kTerminator) ||
         (op.Is(Opcode::kConstant) && op.result().type().is_scalar());
}

// Combines the `rows` rows, of `width` elements each, of every value. There is
// at least one. All the neighbouring pairs are combined at once.
absl::StatusOr<Data> CombineRows(const Combiner& combiner, const Data& values,
                                 int64_t rows, int64_t width) {
  const auto every_other_row = [&](int64_t first, int64_t count) {
    return MapTensors(values, [&](const Tensor& x) {
      return Strided(x, {count, width}, first * width, {2 * width, 1});
    });
  };
  if (rows == 1) return values;
  GRAFT_ASSIGN_OR_RETURN(const Data even, every_other_row(0, rows / 2));
  GRAFT_ASSIGN_OR_RETURN(const Data odd, every_other_row(1, rows / 2));
  GRAFT_ASSIGN_OR_RETURN(const Data pairs, combiner.Combine(even, odd));
  GRAFT_ASSIGN_OR_RETURN(Data total,
                         CombineRows(combiner, pairs, rows / 2, width));
  if (rows % 2 == 0) return total;
  GRAFT_ASSIGN_OR_RETURN(const Data last, every_other_row(rows - 1, 1));
  return combiner.Combine(total, last);
}

// Combines the leading dimensions of the values, to leave the shape `kept`.
absl::StatusOr<Data> CombineLeading(const Combiner& combiner, Data values,
                                    const Ints& kept) {
  int64_t width = 1;
  for (int64_t size : kept) width *= size;
  const int64_t rows = values[0].tensor.size() / width;
  GRAFT_ASSIGN_OR_RETURN(values, combiner.Widen(std::move(values)));
  GRAFT_ASSIGN_OR_RETURN(values, CombineRows(combiner, values, rows, width));
  return MapTensors(values, [&](const Tensor& x) {
    return x.Reinterpret(x.element(), kept);
  });
}

}  // namespace

Combiner::Combiner(const Block& region, Frame& frame)
    : region_(&region), frame_(&frame), arithmetic_(region.returned().size()) {
  for (size_t i = 0; i < arithmetic_.size(); ++i) {
    const std::optional<Opcode> op = CombiningOp(region, static_cast<int>(i));
    if (op == Opcode::kAdd || op == Opcode::kMultiply) arithmetic_[i] = op;
  }
  if (region.parent()->Is(Opcode::kLoop)) return;  // Gives it its own types.
  for (const Op& op : region) needs_scalars_ |= !RunsOnTensors(op);
}

absl::StatusOr<Data> Combiner::Widen(Data values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    Tensor& x = values[i].tensor;
    if (!arithmetic_[i] || !IsHalf(x.element())) continue;
    GRAFT_ASSIGN_OR_RETURN(x, Converted(x, ElementType::kF32));
    values[i].history = nullptr;
  }
  return values;
}

absl::StatusOr<Data> Combiner::Narrow(Data values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    Tensor& x = values[i].tensor;
    GRAFT_ASSIGN_OR_RETURN(x, Converted(x, region_->returned()[i].element()));
  }
  return values;
}

absl::StatusOr<Data> Combiner::Combine(const Data& left,
                                       const Data& right) const {
  Data results(left.size());
  if (std::count(arithmetic_.begin(), arithmetic_.end(), std::nullopt) > 0) {
    GRAFT_ASSIGN_OR_RETURN(results, RunRegion(left, right));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!arithmetic_[i]) continue;
    const Tensor& x = left[i].tensor;
    GRAFT_ASSIGN_OR_RETURN(
        results[i].tensor,
        Map(*arithmetic_[i], {&x, &right[i].tensor}, x.element()));
  }
  return results;
}

absl::StatusOr<Data> Combiner::RunRegion(const Data& left,
                                         const Data& right) const {
  GRAFT_ASSIGN_OR_RETURN(Data arguments, Narrow(left));
  GRAFT_ASSIGN_OR_RETURN(const Data others, Narrow(right));
  arguments.insert(arguments.end(), others.begin(), others.end());
  if (needs_scalars_) return RunOnEachElement(arguments);
  GRAFT_ASSIGN_OR_RETURN(Data results, frame_->Run(*region_, arguments));
  for (size_t i = 0; i < results.size(); ++i) {
    // A result that depends on no argument is still a scalar.
    Tensor& x = results[i].tensor;
    if (x.rank() == left[i].tensor.rank()) continue;
    GRAFT_ASSIGN_OR_RETURN(x, Filled(x, left[i].tensor.dims()));
  }
  return results;
}

absl::StatusOr<Data> Combiner::RunOnEachElement(const Data& arguments) const {
  Data results(arithmetic_.size());
  for (size_t r = 0; r < results.size(); ++r) {
    const Tensor& like = arguments[r].tensor;
    GRAFT_ASSIGN_OR_RETURN(results[r].tensor,
                           Tensor::Allocate(like.element(), like.dims()));
  }
  for (int64_t i = 0; i < results[0].tensor.size(); ++i) {
    const auto element = [i](const Tensor& x) { return Strided(x, {}, i, {}); };
    GRAFT_ASSIGN_OR_RETURN(Data scalars, MapTensors(arguments, element));
    GRAFT_ASSIGN_OR_RETURN(scalars, frame_->Run(*region_, scalars));
    for (size_t r = 0; r < results.size(); ++r) {
      CopyElement(scalars[r].tensor, 0, results[r].tensor, i);
    }
  }
  return results;
}

absl::Status Accumulator::Add(Data contributions) {
  GRAFT_ASSIGN_OR_RETURN(Data tree, combiner_.Widen(std::move(contributions)));
  for (int64_t carries = count_++; carries % 2 == 1; carries /= 2) {
    GRAFT_ASSIGN_OR_RETURN(tree, combiner_.Combine(subtrees_.back(), tree));
    subtrees_.pop_back();
  }
  subtrees_.push_back(std::move(tree));
  return absl::OkStatus();
}

absl::StatusOr<Data> Accumulator::Finish(Data initial_values) const {
  if (subtrees_.empty()) return initial_values;
  Data total = subtrees_.back();
  for (size_t i = subtrees_.size() - 1; i-- > 0;) {
    GRAFT_ASSIGN_OR_RETURN(total, combiner_.Combine(subtrees_[i], total));
  }
  GRAFT_ASSIGN_OR_RETURN(const Data first,
                         combiner_.Widen(std::move(initial_values)));
  GRAFT_ASSIGN_OR_RETURN(total, combiner_.Combine(first, total));
  return combiner_.Narrow(std::move(total));
}

namespace run {

absl::Status Reduce(const Op& op, Frame& frame) {
  const absl::Span<const Value> operands = op.operands();
  GRAFT_ASSIGN_OR_RETURN(const Ints kept, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(
      Data first, MapTensors(frame[operands.subspan(op.num_results())],
                             [&](const Tensor& x) { return Filled(x, kept); }));
  if (frame.Operand(op).size() == 0) return frame.Yield(op, std::move(first));

  Ints order = op.attributes().GetInts("dimensions");
  std::sort(order.begin(), order.end());
  for (int axis = 0; axis < frame.Operand(op).rank(); ++axis) {
    if (std::count(order.begin(), order.end(), axis) == 0)
      order.push_back(axis);
  }
  GRAFT_ASSIGN_OR_RETURN(
      Data values,
      MapTensors(frame[operands.first(op.num_results())],
                 [&](const Tensor& x) { return Transposed(x, order); }));

  const Combiner combiner(op.region(), frame);
  GRAFT_ASSIGN_OR_RETURN(values, CombineLeading(combiner, values, kept));
  GRAFT_ASSIGN_OR_RETURN(first, combiner.Widen(std::move(first)));
  GRAFT_ASSIGN_OR_RETURN(values, combiner.Combine(first, values));
  return frame.Yield(op, combiner.Narrow(std::move(values)));
}

absl::Status GroupReduce(const Op& op, Frame& frame) {
  if (frame.Operand(op).size() == 0) return Invalid("the group is empty");
  Data values;
  for (const Datum& buffer : frame[op.operands()]) {
    GRAFT_RETURN_IF_ERROR(buffer.CheckInitialized());
    GRAFT_ASSIGN_OR_RETURN(values.emplace_back(), buffer.WritableCopy());
  }
  const Combiner combiner(op.region(), frame);
  GRAFT_ASSIGN_OR_RETURN(values, CombineLeading(combiner, values, {}));
  return frame.Yield(op, combiner.Narrow(std::move(values)));
}

}  // namespace run
}  // namespace graft::interpreter
