// Loops over indices, kernels, and the other ops that work on indices.

#include <algorithm>

#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/reduction.h"
#include "graft/ir/limits.h"
#include "graft/ir/loop.h"

namespace graft::interpreter {
namespace {

using Body = absl::FunctionRef<absl::Status()>;

absl::StatusOr<int64_t> StepOf(const LoopDim& dim, const Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(int64_t step, frame.Evaluate(dim.step));
  if (step > 0) return step;
  return Invalid("the step of ", dim.name(), " must be positive, but is ",
                 step);
}

absl::Status Iterate(absl::Span<const LoopDim> dims, Frame& frame, Body body) {
  if (dims.empty()) return body();
  const LoopDim& dim = dims.front();
  GRAFT_ASSIGN_OR_RETURN(int64_t lower, frame.Evaluate(dim.lower()));
  GRAFT_ASSIGN_OR_RETURN(int64_t upper, frame.Evaluate(dim.upper()));
  GRAFT_ASSIGN_OR_RETURN(int64_t step, StepOf(dim, frame));
  // Inside a kernel, the threads of a group may all store the same thing.
  const bool checks_races = dim.is_parallel() && !frame.machine().in_kernel;
  Clock& clock = frame.machine().clock;
  int64_t& variable = frame.Binding(dim.variable);
  if (checks_races) clock.EnterLoop();
  for (absl::int128 i = lower; i < upper; i += step) {
    variable = static_cast<int64_t>(i);
    if (checks_races) clock.StartIteration();
    GRAFT_RETURN_IF_ERROR(Iterate(dims.subspan(1), frame, body));
  }
  if (checks_races) clock.LeaveLoop();
  return absl::OkStatus();
}

// Runs the parallel dimensions outermost, and the others in their order.
absl::Status Iterate(const LoopView& loop, Frame& frame, Body body) {
  std::vector<LoopDim> dims = loop.dims();
  if (dims.size() > kMaxNesting) {
    return Invalid("it has more than ", kMaxNesting, " dimensions");
  }
  // A bad step is an error even if another dimension is empty.
  for (const LoopDim& dim : dims) {
    GRAFT_RETURN_IF_ERROR(StepOf(dim, frame).status());
  }
  std::stable_partition(dims.begin(), dims.end(),
                        [](const LoopDim& dim) { return dim.is_parallel(); });
  return Iterate(dims, frame, body);
}

// Both of these return the accumulators' last values.
absl::StatusOr<Data> RunInOrder(const LoopView& loop, Frame& frame,
                                Data arguments) {
  const auto buffers = static_cast<int64_t>(arguments.size());
  for (Value value : loop.initial_values()) arguments.push_back(frame[value]);
  GRAFT_RETURN_IF_ERROR(Iterate(loop, frame, [&] {
    GRAFT_ASSIGN_OR_RETURN(Data next, frame.Run(loop.body(), arguments));
    std::move(next.begin(), next.end(), arguments.begin() + buffers);
    return absl::OkStatus();
  }));
  return Data(arguments.begin() + buffers, arguments.end());
}

absl::StatusOr<Data> RunWithCombiner(const LoopView& loop, Frame& frame,
                                     const Data& buffers) {
  Accumulator accumulator(*loop.combiner(), frame);
  GRAFT_RETURN_IF_ERROR(Iterate(loop, frame, [&] {
    GRAFT_ASSIGN_OR_RETURN(Data contributions, frame.Run(loop.body(), buffers));
    return accumulator.Add(std::move(contributions));
  }));
  return accumulator.Finish(frame[loop.initial_values()]);
}

}  // namespace

namespace run {

absl::Status Loop(const Op& op, Frame& frame) {
  const LoopView loop(op);
  Data buffers;
  Data results;
  for (Value input : loop.inputs()) buffers.push_back(frame[input].AsBuffer());
  for (Value output : loop.outputs()) {
    buffers.push_back(frame[output]);
    if (output.type().is_buffer) continue;
    GRAFT_ASSIGN_OR_RETURN(buffers.back(), frame[output].WritableCopy());
    results.push_back(buffers.back());
  }
  GRAFT_ASSIGN_OR_RETURN(const Data accumulators,
                         loop.combiner() ? RunWithCombiner(loop, frame, buffers)
                                         : RunInOrder(loop, frame, buffers));
  results.insert(results.end(), accumulators.begin(), accumulators.end());
  return frame.Yield(op, std::move(results));
}

absl::Status For(const Op& op, Frame& frame) { return Loop(op, frame); }

absl::Status Parallel(const Op& op, Frame& frame) { return Loop(op, frame); }

absl::Status When(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(bool holds,
                         frame.Holds(op.attributes().GetIndexes("where")));
  if (!holds && op.num_regions() == 1) return absl::OkStatus();
  return frame.Yield(op, frame.Run(op.region(holds ? 0 : 1)));
}

absl::Status Kernel(const Op& op, Frame& frame) {
  const bool was_in_kernel = std::exchange(frame.machine().in_kernel, true);
  GRAFT_RETURN_IF_ERROR(frame.Run(op.region()).status());
  frame.machine().in_kernel = was_in_kernel;
  return absl::OkStatus();
}

absl::Status Barrier(const Op&, Frame&) { return absl::OkStatus(); }

absl::Status BindIndex(const Op& op, Frame& frame) {
  frame.Binding(op.attributes().GetIndex("variable")) = static_cast<int64_t>(
      std::clamp<absl::int128>(frame.Operand(op).GetInteger(0),
                               -kLargestRuntimeIndex, kLargestRuntimeIndex));
  return absl::OkStatus();
}

absl::Status Check(const Op& op, Frame& frame) {
  const Attributes& attributes = op.attributes();
  return frame.ForEachLane(op, [&](int64_t) {
    GRAFT_ASSIGN_OR_RETURN(bool applies,
                           frame.Holds(attributes.GetIndexes("where")));
    if (!applies) return absl::OkStatus();
    GRAFT_ASSIGN_OR_RETURN(bool holds,
                           frame.Holds(attributes.GetIndexes("that")));
    return holds ? absl::OkStatus() : Invalid(attributes.GetString("message"));
  });
}

}  // namespace run
}  // namespace graft::interpreter
