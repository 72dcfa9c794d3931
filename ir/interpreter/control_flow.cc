// Calls, and loops and branches over whole tensors.

#include <algorithm>
#include <utility>

#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {
namespace {

absl::StatusOr<absl::int128> Selector(const Datum& datum) {
  GRAFT_RETURN_IF_ERROR(datum.CheckInitialized());
  return datum.tensor.GetInteger(0);
}

}  // namespace

namespace run {

absl::Status Case(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(absl::int128 index, Selector(frame[op.operand(0)]));
  if (index < 0 || index >= op.num_regions()) index = op.num_regions() - 1;
  return frame.Yield(op, frame.Run(op.region(static_cast<int>(index))));
}

absl::Status If(const Op& op, Frame& frame) {
  const bool holds = frame.Operand(op).GetInteger(0) != 0;
  return frame.Yield(op, frame.Run(op.region(holds ? 0 : 1)));
}

absl::Status Repeat(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t count,
                         frame.Evaluate(op.attributes().GetIndex("count")));
  Data carried = frame[op.operands()];
  for (int64_t trip = 0; trip < count; ++trip) {
    GRAFT_ASSIGN_OR_RETURN(carried, frame.Run(op.region(), carried));
  }
  return frame.Yield(op, std::move(carried));
}

absl::Status While(const Op& op, Frame& frame) {
  Data carried = frame[op.operands()];
  while (true) {
    GRAFT_ASSIGN_OR_RETURN(const Data tested, frame.Run(op.region(0), carried));
    GRAFT_ASSIGN_OR_RETURN(const absl::int128 goes_on, Selector(tested[0]));
    if (goes_on == 0) return frame.Yield(op, std::move(carried));
    GRAFT_ASSIGN_OR_RETURN(carried, frame.Run(op.region(1), carried));
  }
}

absl::Status Swap(const Op& op, Frame& frame) {
  const Datum& a = frame[op.operand(0)];
  const Datum& b = frame[op.operand(1)];
  if (a.history == b.history) return absl::OkStatus();
  std::swap_ranges(a.tensor.data(), a.tensor.data() + a.tensor.bytes(),
                   b.tensor.data());
  std::swap(*a.history, *b.history);
  return absl::OkStatus();
}

absl::Status Call(const Op& op, Frame& frame) {
  Machine& machine = frame.machine();
  const Function& callee =
      *machine.module().FindFunction(op.attributes().GetString("callee"));
  return frame.Yield(op, machine.Call(callee, frame[op.operands()]));
}

// Frame::Run collects the operands.
absl::Status Return(const Op&, Frame&) { return absl::OkStatus(); }

}  // namespace run
}  // namespace graft::interpreter
