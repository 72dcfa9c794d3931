#include "graft/rewrite/fusion/fuse.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/fusion/fusion_plan.h"
#include "graft/rewrite/fusion/kernel_lowering.h"

namespace graft {
namespace {

Value BeforeReshapes(Value value) {
  while (const Op* reshape = value.DefinedBy(Opcode::kReshape))
    value = reshape->operand(0);
  return value;
}

Value ViewAs(Value buffer, const Type& type, Builder& b) {
  if (buffer.type() == type.AsBuffer()) return buffer;
  return b.Make({Opcode::kView, {buffer}, {}, {type.AsBuffer()}});
}

absl::Status CheckReady(const Op& op) {
  const bool is_buffer_op = op.Has(kLoop | kTerminator | kAllocates) ||
                            op.Is(Opcode::kToBuffer) ||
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

// The buffer that the copy's operand was read from, if nothing else needs it.
Value DeadSourceOf(const Op& copy) {
  const Op* contents = copy.operand(0).DefinedBy(Opcode::kToTensor);
  if (contents == nullptr || !contents->result().HasOneUse()) return {};
  const Value buffer = contents->operand(0);
  if (buffer.op() == nullptr || !buffer.op()->Has(kAllocates)) return {};
  // A use that writes must come before the to_tensor; any other may come later.
  for (const Op* user : buffer.Users()) {
    const std::vector<Value> written = WrittenBuffers(*user);
    if (user != contents &&
        std::find(written.begin(), written.end(), buffer) == written.end())
      return {};
  }
  return buffer;
}

// Copies in the shape that the data has before any reshape, where indices are
// simplest, and skips the copy of what is dead.
void SimplifyCopy(Op& copy, Builder& b) {
  b.SetInsertionPoint(*copy.block(), &copy);
  Value replacement = DeadSourceOf(copy);
  if (!replacement) {
    Value source = BeforeReshapes(copy.operand(0));
    if (!source.shape().is_ranked()) source = Flatten(source);
    if (source == copy.operand(0)) return;
    replacement =
        ViewAs(b.Make({Opcode::kCopy, {source}}), copy.result().type(), b);
  }
  if (!b.ok()) return;
  copy.result().ReplaceAllUsesWith(replacement);
  copy.Erase();
}

// Puts the kernels in their places, and points other ops at the buffers.
class Rewriter {
 public:
  explicit Rewriter(Function& function)
      : plan_(fusion::PlanFusion(function)), b_(function) {}

  absl::Status Run() {
    auto kernel = plan_.kernels.rbegin();
    for (Op& op : b_.function().body()) {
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
      for (int i = 0; op.Has(kTerminator) && i < op.num_operands(); ++i) {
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

  fusion::Plan plan_;
  Builder b_;
  absl::flat_hash_map<Value, Value> buffers_;
};

absl::Status Prepare(Function& function) {
  Block& body = function.body();
  RemoveDeadCode(body);
  for (const Op& op : body) GRAFT_RETURN_IF_ERROR(CheckReady(op));
  Builder b(*body.back());
  CopySharedOutputs(*body.back(), b);
  for (Op& op : body) {
    if (op.Is(Opcode::kCopy)) SimplifyCopy(op, b);
  }
  RemoveDeadCode(body);
  return b.status();
}

}  // namespace

absl::Status Fuse(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    GRAFT_RETURN_IF_ERROR(Prepare(*function));
    GRAFT_RETURN_IF_ERROR(Rewriter(*function).Run());
    RemoveDeadCode(function->body());
  }
  return absl::OkStatus();
}

}  // namespace graft
