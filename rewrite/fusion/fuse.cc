#include "graft/rewrite/fusion/fuse.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/fusion/buffer_views.h"
#include "graft/rewrite/fusion/bufferize_control.h"
#include "graft/rewrite/fusion/copy_elision.h"
#include "graft/rewrite/fusion/fusion_plan.h"
#include "graft/rewrite/fusion/invariant_kernels.h"
#include "graft/rewrite/fusion/kernel_lowering.h"
#include "graft/rewrite/fusion/relayout.h"
#include "graft/rewrite/fusion/stacked_outputs.h"

namespace graft {
namespace {

using fusion::BeforeReshapes;
using fusion::ViewAs;

absl::Status CheckReady(const Op& op) {
  const bool is_buffer_op =
      op.Has(kLoop | kControl | kTerminator | kAllocates) ||
      op.Is(Opcode::kSwap) || op.Is(Opcode::kToBuffer) ||
      op.Is(Opcode::kToTensor) || op.Is(Opcode::kView) ||
      op.Is(Opcode::kGlobal) || op.Has(kLibraryCall) ||
      op.Is(Opcode::kConstant);
  const char* earlier_pass = nullptr;
  if (op.Has(kComposite)) {
    earlier_pass = "expand-composites";
  } else if (op.Has(kElementwise) && !op.result().shape().is_ranked()) {
    earlier_pass = "flatten-unranked";
  } else if (!fusion::IsFusible(op) &&
             (!is_buffer_op || (op.Has(kLoop) && op.num_results() > 0))) {
    earlier_pass = "the passes before fuse";
  }
  if (op.Is(Opcode::kReduce)) {
    for (const Op& inner : op.region()) {
      for (const Value operand : inner.operands()) {
        if (operand.block() == &op.region() ||
            operand.DefinedBy(Opcode::kConstant) != nullptr)
          continue;
        return op.location().Annotate(Invalid(
            "reduce: its region may use only its own arguments and constants"));
      }
    }
  }
  if (earlier_pass == nullptr) return absl::OkStatus();
  return op.location().Annotate(Invalid(
      op.info().name, ": it can't be fused yet; run ", earlier_pass, " first"));
}

// The caller's memory can stand in for a buffer that the program fills, once.
void CopySharedOutputs(Op& terminator, Builder& b) {
  absl::flat_hash_set<Value> claimed;
  for (int i = 0; i < terminator.num_operands(); ++i) {
    const Value output = terminator.operand(i);
    Value storage = BeforeReshapes(output);
    bool is_fresh = storage.op() != nullptr && fusion::IsFusible(*storage.op());
    if (const Op* contents = storage.DefinedBy(Opcode::kToTensor)) {
      storage = RootBuffer(contents->operand(0));
      is_fresh = storage.op()->Has(kAllocates) &&
                 storage.type().Bytes() == output.type().Bytes();
    }
    if (is_fresh && claimed.insert(storage).second) continue;
    const Value copy =
        b.Make({Opcode::kToTensor, {b.Make({Opcode::kCopy, {output}})}});
    if (copy) terminator.SetOperand(i, copy);
  }
}

// Copies in the shape that the data has before any reshape, where indices are
// simplest.
void SimplifyCopy(Op& copy, Builder& b) {
  b.SetInsertionPoint(*copy.block(), &copy);
  Value source = BeforeReshapes(copy.operand(0));
  if (!source.shape().is_ranked()) source = Flatten(source);
  if (source == copy.operand(0)) return;
  const Value replacement =
      ViewAs(b.Make({Opcode::kCopy, {source}}), copy.result().type(), b);
  if (!b.ok()) return;
  copy.result().ReplaceAllUsesWith(replacement);
  copy.Erase();
}

// A region's result must have a buffer of its own.
bool IsGivenAway(Value buffer) {
  const std::vector<Op*> users = buffer.Users();
  return std::any_of(users.begin(), users.end(),
                     [](const Op* user) { return user->Is(Opcode::kSwap); });
}

// Where it is needed in memory, a reshape is a view and a broadcast a copy.
void ReshapeIfNoneStretch(Op& broadcast, Builder& b) {
  const Value x = broadcast.operand(0);
  const Shape& shape = broadcast.result().shape();
  const std::vector<int64_t>& axes =
      broadcast.attributes().GetInts("broadcast_dimensions");
  if (!shape.is_ranked() || x.shape().NumElements() != shape.NumElements() ||
      !std::is_sorted(axes.begin(), axes.end()))
    return;
  b.SetInsertionPoint(*broadcast.block(), &broadcast);
  b.set_location(broadcast.location());
  for (Op* user : broadcast.result().Users()) {
    if (!user->Is(Opcode::kToBuffer) || IsGivenAway(user->result())) continue;
    if (const Value reshaped = Reshape(x, shape)) user->SetOperand(0, reshaped);
  }
}

// Puts the kernels in their places, and points other ops at the buffers.
class Rewriter {
 public:
  explicit Rewriter(Block& block)
      : block_(block), plan_(fusion::PlanFusion(block)), b_(block.function()) {}

  absl::Status Run() {
    auto kernel = plan_.kernels.rbegin();
    for (Op& op : block_) {
      if (kernel != plan_.kernels.rend() && kernel->anchor == &op) {
        MoveTo(op);
        fusion::LowerKernel(
            *kernel++, [&](Value value) { return BufferOf(value); }, b_);
      }
      MoveTo(op);
      if (op.Is(Opcode::kToBuffer) || op.Is(Opcode::kCopy)) {
        const Value buffer =
            BufferOf(op.Is(Opcode::kCopy) ? op.result() : op.operand(0));
        if (b_.ok()) op.result().ReplaceAllUsesWith(buffer);
      }
      const bool gives_outputs = op.Has(kTerminator) && op.parent() == nullptr;
      for (int i = 0; gives_outputs && i < op.num_operands(); ++i) {
        const Value output =
            b_.Make({Opcode::kToTensor, {BufferOf(op.operand(i))}});
        if (b_.ok()) op.SetOperand(i, output);
      }
      GRAFT_RETURN_IF_ERROR(b_.status());
    }
    return absl::OkStatus();
  }

 private:
  void MoveTo(Op& op) {
    b_.SetInsertionPoint(*op.block(), &op);
    b_.set_location(op.location());
  }

  Value BufferOf(Value value) {
    if (const auto found = buffers_.find(value); found != buffers_.end())
      return found->second;
    Value buffer;
    if (const auto reason = plan_.reasons.find(value);
        reason != plan_.reasons.end()) {
      buffer = b_.Alloc(value.type(),
                        {{"uninitialized", true}, {"reason", reason->second}});
    } else if (const Op* contents = value.DefinedBy(Opcode::kToTensor)) {
      return contents->operand(0);
    } else if (value.DefinedBy(Opcode::kReshape) != nullptr) {
      buffer = ViewAs(BufferOf(BeforeReshapes(value)), value.type(), b_);
    } else {
      buffer = b_.Make({Opcode::kToBuffer, {value}});
    }
    buffer.set_name(value.name());
    return buffers_[value] = buffer;
  }

  Block& block_;
  fusion::Plan plan_;
  Builder b_;
  absl::flat_hash_map<Value, Value> buffers_;
};

absl::Status Prepare(Block& block) {
  RemoveDeadCode(block);
  for (Op& op : block) {
    GRAFT_RETURN_IF_ERROR(CheckReady(op));
    if (op.Is(Opcode::kRepeat))
      GRAFT_RETURN_IF_ERROR(fusion::SkipOverwrittenFills(op));
    if (op.Has(kControl)) GRAFT_RETURN_IF_ERROR(fusion::BufferizeControl(op));
  }
  GRAFT_RETURN_IF_ERROR(fusion::TransposeReusedRows(block));
  Builder b(*block.back());
  if (block.parent() == nullptr) CopySharedOutputs(*block.back(), b);
  for (Op& op : block) {
    if (op.Is(Opcode::kBroadcastInDim)) {
      ReshapeIfNoneStretch(op, b);
    } else if (op.Is(Opcode::kCopy)) {
      SimplifyCopy(op, b);
    }
  }
  RemoveDeadCode(block);
  return b.status();
}

// Outer blocks go first, so that a region knows which buffers it may overwrite.
absl::Status FuseBlock(Block& block, absl::flat_hash_set<Value> inherited) {
  GRAFT_RETURN_IF_ERROR(Prepare(block));
  fusion::CopyElision copies(block, std::move(inherited));
  GRAFT_RETURN_IF_ERROR(copies.SetCopiesAside());
  GRAFT_RETURN_IF_ERROR(Rewriter(block).Run());
  RemoveDeadCode(block);
  GRAFT_RETURN_IF_ERROR(copies.Elide());
  std::vector<std::pair<Op*, absl::flat_hash_set<Value>>> inner;
  for (Op& op : block) {
    if (!op.Has(kControl)) continue;
    inner.emplace_back().first = &op;
    if (!IsHostLoop(op)) inner.back().second = copies.InheritedBy(op);
  }
  if (block.parent() != nullptr)
    GRAFT_RETURN_IF_ERROR(fusion::SettleSwaps(block));
  for (const auto& [op, dead] : inner) {
    for (int i = 0; i < op->num_regions(); ++i)
      GRAFT_RETURN_IF_ERROR(FuseBlock(op->region(i), dead));
    if (IsHostLoop(*op)) fusion::HoistInvariantKernels(*op);
  }
  return absl::OkStatus();
}

// The caller's memory can't change places with scratch memory.
absl::Status CopySwappedOutputs(Block& body) {
  absl::flat_hash_set<Value> swapped;
  body.Walk([&](Op& op) {
    if (op.Is(Opcode::kSwap))
      swapped.insert(op.operands().begin(), op.operands().end());
  });
  for (const Value output : body.returned()) {
    Op& contents = *output.op();
    if (!swapped.contains(RootBuffer(contents.operand(0)))) continue;
    Builder b(contents);
    const Value copy =
        fusion::CopyBuffer(contents.operand(0), "it is an output", b);
    GRAFT_RETURN_IF_ERROR(b.status());
    contents.SetOperand(0, copy);
  }
  // Scheduling may move a kernel down to the next one.
  for (const Value output : body.returned())
    output.op()->MoveBefore(*body.back());
  return absl::OkStatus();
}

}  // namespace

absl::Status Fuse(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    GRAFT_RETURN_IF_ERROR(FuseBlock(function->body(), {}));
    GRAFT_RETURN_IF_ERROR(CopySwappedOutputs(function->body()));
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
