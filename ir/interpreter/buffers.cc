// The ops that make, read and write buffers.

#include <algorithm>

#include "absl/strings/str_join.h"
#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/movement.h"

namespace graft::interpreter {
namespace {

absl::StatusOr<int64_t> PositionOf(const std::vector<int64_t>& at,
                                   const Tensor& buffer) {
  if (const std::optional<int64_t> position = OffsetIn(buffer, at))
    return *position;
  return Invalid("the index [", absl::StrJoin(at, ", "),
                 "] is out of bounds of ", buffer.type().ToString());
}

// Visits each lane of a load or store whose conditions hold.
absl::Status ForEachAccess(
    const Op& op, Frame& frame, const Tensor& buffer,
    absl::FunctionRef<absl::Status(int64_t lane, int64_t position)> visit) {
  const std::vector<Index>& where = op.attributes().GetIndexes("where");
  const std::vector<Index>& indices = op.attributes().GetIndexes("at");
  return frame.ForEachLane(op, [&](int64_t lane) {
    GRAFT_ASSIGN_OR_RETURN(bool active, frame.Holds(where));
    if (!active) return absl::OkStatus();
    GRAFT_ASSIGN_OR_RETURN(auto at, frame.Evaluate(indices));
    if (op.Is(Opcode::kLoad) && op.num_operands() > 1)
      at[0] += static_cast<int64_t>(frame.Operand(op).GetInteger(lane));
    GRAFT_ASSIGN_OR_RETURN(int64_t position, PositionOf(at, buffer));
    return visit(lane, position);
  });
}

// A merged kernel copies a buffer to its own array and back, written or not.
bool IsOnlyCopied(const Op& load) {
  const std::vector<Op*> users = load.result().Users();
  return !users.empty() &&
         std::all_of(users.begin(), users.end(),
                     [](const Op* user) { return user->Is(Opcode::kStore); });
}

}  // namespace

namespace run {

absl::Status Alloc(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  return frame.Yield(
      op, Datum::NewBuffer(op.result().element(), dims,
                           op.attributes().GetBool("uninitialized")));
}

absl::Status Copy(const Op& op, Frame& frame) {
  return frame.Yield(op, frame[op.operand(0)].WritableCopy());
}

absl::Status Global(const Op& op, Frame& frame) {
  return frame.Yield(
      op, frame.machine().GlobalBuffer(op.attributes().GetString("name"),
                                       op.result().type().AsTensor()));
}

absl::Status ToBuffer(const Op& op, Frame& frame) {
  return frame.Yield(op, frame[op.operand(0)].AsBuffer());
}

absl::Status ToTensor(const Op& op, Frame& frame) {
  return frame.Yield(op, frame[op.operand(0)]);
}

absl::Status View(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  return frame.Yield(op,
                     frame[op.operand(0)].View(op.result().element(), dims));
}

absl::Status Load(const Op& op, Frame& frame) {
  const Datum& buffer = frame[op.operands().back()];
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  Datum result;
  GRAFT_ASSIGN_OR_RETURN(result.tensor,
                         Tensor::Zeros(op.result().element(), dims));
  GRAFT_RETURN_IF_ERROR(ForEachAccess(
      op, frame, buffer.tensor, [&](int64_t lane, int64_t position) {
        if (!buffer.IsInitialized(position) && IsOnlyCopied(op)) {
          result.MarkUninitialized(lane);
          return absl::OkStatus();
        }
        CopyElement(buffer.tensor, position, result.tensor, lane);
        return buffer.NoteRead(position, frame.machine().clock);
      }));
  return frame.Yield(op, std::move(result));
}

absl::Status Store(const Op& op, Frame& frame) {
  const Datum& value = frame[op.operand(0)];
  Datum buffer = frame[op.operand(1)];
  return ForEachAccess(
      op, frame, buffer.tensor, [&](int64_t lane, int64_t position) {
        const int64_t from = value.tensor.rank() == 0 ? 0 : lane;
        GRAFT_RETURN_IF_ERROR(
            buffer.NoteWrite(position, frame.machine().clock));
        CopyElement(value.tensor, from, buffer.tensor, position);
        if (!value.IsInitialized(from)) buffer.MarkUninitialized(position);
        return absl::OkStatus();
      });
}

}  // namespace run
}  // namespace graft::interpreter
