#include "graft/rewrite/fusion/invariant_kernels.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/loop.h"

namespace graft::fusion {
namespace {

class Hoister {
 public:
  explicit Hoister(Op& loop)
      : loop_(loop), body_(loop.region(loop.num_regions() - 1)) {
    for (int i = 0; i < loop.num_regions(); ++i) {
      for (Op& op : loop.region(i)) NoteWrites(op);
    }
  }

  void Run() {
    for (Op& op : body_) {
      if (!op.Is(Opcode::kLoop) || !IsInvariant(op)) continue;
      op.Walk([&](Op& part) {
        for (const Value operand : part.operands()) HoistDefinition(operand);
        for (const Value buffer : WrittenBuffers(part))
          writers_.erase(RootBuffer(buffer));
      });
      op.MoveBefore(loop_);
    }
  }

 private:
  void NoteWrites(Op& op) {
    op.Walk([&](Op& part) {
      for (const Value buffer : WrittenBuffers(part)) {
        const Op*& writer =
            writers_.try_emplace(RootBuffer(buffer), &op).first->second;
        if (writer != &op) writer = nullptr;
      }
    });
  }

  bool IsInvariant(Op& kernel) const {
    bool is_invariant = true;
    kernel.Walk([&](Op& op) {
      if (op.Is(Opcode::kCheck) || op.Has(kControl)) is_invariant = false;
      for (const Value operand : op.operands()) {
        const Value root =
            operand.type().is_buffer ? RootBuffer(operand) : operand;
        if (IsHostLevel(*root.block()) && !IsSettledFor(kernel, root))
          is_invariant = false;
      }
    });
    return is_invariant;
  }

  // True if the kernel alone fills the buffer afresh, or no trip changes it.
  bool IsSettledFor(const Op& kernel, Value root) const {
    const auto writer = writers_.find(root);
    if (writer != writers_.end()) {
      return writer->second == &kernel && root.block() == &body_ &&
             root.DefinedBy(Opcode::kAlloc) != nullptr;
    }
    if (const Op* source = root.DefinedBy(Opcode::kToBuffer)) {
      return source->operand(0).op() == nullptr ||
             source->operand(0).DefinedBy(Opcode::kConstant) != nullptr;
    }
    return root.DefinedBy(Opcode::kAlloc) != nullptr;
  }

  // For a buffer, or what it is a view of.
  void HoistDefinition(Value value) {
    if (value.block() != &body_) return;
    for (const Value operand : value.op()->operands()) HoistDefinition(operand);
    value.op()->MoveBefore(loop_);
  }

  Op& loop_;
  Block& body_;
  // The op of a trip that writes each buffer; null if several do.
  absl::flat_hash_map<Value, const Op*> writers_;
};

}  // namespace

void HoistInvariantKernels(Op& loop) { Hoister(loop).Run(); }

}  // namespace graft::fusion
