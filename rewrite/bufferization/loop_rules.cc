#include "graft/rewrite/bufferization/loop_rules.h"

#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

// A kernel's own arrays live on a thread's stack.
constexpr int64_t kMaxLocalBytes = 64 << 10;

absl::Status CheckControlInKernel(const Op& op) {
  for (const Op* inner = &op; !IsHostLevel(*inner->block());
       inner = inner->parent()) {
    const Op& outer = *inner->parent();
    const bool is_body = outer.Has(kLoop) && inner->block() == &outer.region(0);
    if (!is_body && !outer.Has(kControl) && !outer.Is(Opcode::kWhen))
      return Invalid("a combiner can't loop or branch; use select");
  }
  if (!op.Is(Opcode::kRepeat) && SelectorOf(op).type().is_buffer)
    return Invalid("it can't test a buffer; load the element");
  return absl::OkStatus();
}

absl::Status CheckKernelOp(const Op& op) {
  if (op.Has(kScheduled) || op.attributes().Has("lane") ||
      op.attributes().Has("space")) {
    return Invalid(
        "this program is already scheduled for one target; compile its source, "
        "or use the reference backend");
  }
  if (op.Is(Opcode::kSwap)) {
    return Invalid(
        "only fusion makes this op; carry the values in a while or a repeat");
  }
  if (IsHostLevel(*op.block())) return absl::OkStatus();
  if (op.Is(Opcode::kGlobal)) {
    return Invalid(
        "a loop's body can't draw random numbers or open a global; do that "
        "before the loop, and pass the result in");
  }
  if (op.Is(Opcode::kToBuffer) && IsHostLevel(*op.operand(0).block()))
    return absl::OkStatus();
  if (op.Has(kControl)) GRAFT_RETURN_IF_ERROR(CheckControlInKernel(op));
  const bool is_scalar_op =
      op.Has(kElementwise | kLoop | kControl | kTerminator) ||
      op.Is(Opcode::kConstant) || op.Is(Opcode::kIndexValue);
  const bool is_memory_op = op.Is(Opcode::kAlloc) || op.Is(Opcode::kView) ||
                            op.Is(Opcode::kLoad) || op.Is(Opcode::kStore) ||
                            op.Is(Opcode::kWhen) || op.Is(Opcode::kCheck) ||
                            op.Is(Opcode::kBindIndex);
  bool makes_tensor = false;
  for (const Value result : op.results())
    makes_tensor |= !result.type().is_buffer && !result.type().is_scalar();
  if ((is_scalar_op || is_memory_op) && !makes_tensor) return absl::OkStatus();
  return Invalid(
      "a region may only compute with scalars, and load and store them; do "
      "this outside it");
}

absl::Status CheckLocalMemory(const Op& op) {
  if (!IsHostLevel(*op.block()) || op.Has(kControl)) return absl::OkStatus();
  const Index bytes = AllocatedBytes(op);
  if (bytes.is_constant() && bytes.constant() <= kMaxLocalBytes)
    return absl::OkStatus();
  return Invalid("the buffers inside it must have fixed sizes, of at most ",
                 kMaxLocalBytes, " bytes in all, not ", bytes.ToString(),
                 "; make them outside");
}

absl::Status CheckAccumulators(const Op& op) {
  if (!op.Has(kLoop)) return absl::OkStatus();
  for (const Value value : LoopView(op).initial_values()) {
    if (!value.type().is_scalar())
      return Invalid("an accumulator must be a scalar, not ",
                     value.type().ToString());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckLoopBodies(Function& function) {
  absl::Status status;
  function.body().Walk([&](Op& op) {
    absl::Status fault = CheckKernelOp(op);
    fault.Update(CheckAccumulators(op));
    fault.Update(CheckLocalMemory(op));
    if (!fault.ok())
      status.Update(op.location().Annotate(WithContext(fault, op.info().name)));
  });
  return status;
}

absl::Status CheckWhilesEnd(Function& function) {
  for (const Block* block : HostBlocks(function.body())) {
    for (Op& op : *block) {
      if (op.Has(kControl) || !op.Contains(Opcode::kWhile)) continue;
      absl::Status status;
      op.Walk([&](Op& inner) {
        if (!inner.Is(Opcode::kCheck)) return;
        status.Update(inner.location().Annotate(Invalid(
            "in a loop that holds a while, nothing may fail, but this may: ",
            inner.attributes().GetString("message"),
            "; clamp the index, or guard it with 'where'")));
      });
      GRAFT_RETURN_IF_ERROR(status);
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
