#include "graft/rewrite/bufferization/bufferize_loops.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/bufferization/bounds_checks.h"
#include "graft/rewrite/bufferization/kernel_wrapping.h"
#include "graft/rewrite/bufferization/loop_rules.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

bool IsOnHost(const Op& op) { return IsHostLevel(*op.block()); }
bool IsOnHost(Value value) { return IsHostLevel(*value.block()); }

void Replace(Op& op, absl::Span<const Value> values) {
  for (int i = 0; i < op.num_results(); ++i)
    op.result(i).ReplaceAllUsesWith(values[i]);
  op.Erase();
}

bool IsInCombiner(const Op& op) {
  return op.parent() != nullptr && op.parent()->Has(kLoop) &&
         op.block() == LoopView(*op.parent()).combiner();
}

absl::Status ZeroExplicitly(Op& alloc) {
  Builder b(alloc);
  const Type type = alloc.result().type();
  if (IsOnHost(alloc)) {
    const Value zeros = b.Make({Opcode::kCopy, {b.Full(type.AsTensor(), 0)}});
    if (b.ok()) Replace(alloc, {zeros});
    return b.status();
  }
  alloc.SetAttribute("uninitialized", true);
  b.SetInsertionPoint(*alloc.block(), alloc.next());
  FillWithZeros(b, alloc.result());
  return b.status();
}

// Anything can be proved of a variable that has no values, even that a step of
// max(i, 1) is not positive. The loop stays, for the checks on its own bounds.
void ClearIfAlwaysEmpty(Op& op) {
  if (!op.Is(Opcode::kLoop)) return;
  const LoopView loop(op);
  if (absl::c_none_of(loop.dims(), [](const LoopDim& dim) {
        return ProveAtMost(dim.upper(), dim.lower());
      }))
    return;
  Op& last = *op.region().back();
  for (int i = 0; i < last.num_operands(); ++i)
    last.SetOperand(i, loop.initial_values()[i]);
  while (last.previous() != nullptr) last.previous()->Erase();
}

absl::Status MoveOntoBuffers(Op& op) {
  const LoopView loop(op);
  const auto is_buffer = [](Value value) { return value.type().is_buffer; };
  if (std::all_of(loop.buffers().begin(), loop.buffers().end(), is_buffer))
    return absl::OkStatus();
  Builder b(HostAncestor(op));
  b.set_location(op.location());
  OpSpec spec = {Opcode::kLoop, op.operands(), op.attributes()};
  std::vector<Value> written;
  for (size_t i = 0; i < loop.buffers().size(); ++i) {
    Value& operand = spec.operands[i];
    if (is_buffer(operand)) continue;
    const bool is_output = i >= loop.inputs().size();
    if (!IsOnHost(operand) || (is_output && !IsOnHost(op))) {
      return op.location().Annotate(Invalid(
          "loop: an inner loop works on the buffers of the loop around it"));
    }
    operand =
        b.Make({is_output ? Opcode::kCopy : Opcode::kToBuffer, {operand}});
    if (is_output) written.push_back(operand);
  }
  b.SetInsertionPoint(*op.block(), &op);
  for (int i = 0; i < op.num_regions(); ++i)
    spec.regions.push_back(Cloner(b).CloneRegion(op.region(i)));
  b.set_location(op.location());
  const Op* on_buffers = b.Create(std::move(spec));
  std::vector<Value> results;
  results.reserve(op.num_results());
  for (const Value buffer : written)
    results.push_back(b.Make({Opcode::kToTensor, {buffer}}));
  GRAFT_RETURN_IF_ERROR(b.status());
  for (const Value accumulator : on_buffers->results())
    results.push_back(accumulator);
  Replace(op, results);
  return absl::OkStatus();
}

}  // namespace

absl::Status BufferizeLoops(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    GRAFT_RETURN_IF_ERROR(CheckLoopBodies(*function));
    std::vector<Op*> ops;
    function->body().Walk([&](Op& op) { ops.push_back(&op); });
    // Inner ops come first, since rewriting a loop copies its body.
    std::reverse(ops.begin(), ops.end());
    for (Op* op : ops) {
      if (op->Is(Opcode::kLoop)) {
        GRAFT_RETURN_IF_ERROR(MoveOntoBuffers(*op));
      } else if (op->Is(Opcode::kAlloc) &&
                 !op->attributes().GetBool("uninitialized")) {
        GRAFT_RETURN_IF_ERROR(ZeroExplicitly(*op));
      } else if (op->Is(Opcode::kToBuffer) && !IsOnHost(*op)) {
        op->MoveBefore(HostAncestor(*op));
      } else if (op->Is(Opcode::kIndexValue) && IsInCombiner(*op)) {
        op->MoveBefore(*op->parent());
      }
    }
    function->body().Walk(ClearIfAlwaysEmpty);
    GRAFT_RETURN_IF_ERROR(AddBoundsChecks(*function));
    GRAFT_RETURN_IF_ERROR(CheckWhilesEnd(*function));
    GRAFT_RETURN_IF_ERROR(WrapInKernels(function->body()));
  }
  return absl::OkStatus();
}

}  // namespace graft
