// A uniform way to read and make the ops loop, parallel and for.
//
// A `loop` runs its body over a rectangle of dimensions. Its operands are
// inputs, outputs, then the accumulators' first values. The body's arguments
// are a buffer for each input (read-only) and output. An input or output may be
// a tensor; an output tensor gives its buffer's first contents, and its last
// contents are a result. The accumulators' last values follow in the results.
//
// Only a loop with no parallel dimension has accumulators. With a combiner,
// (accumulators..., contributions...) -> accumulators, the body returns
// contributions, which may be combined in any order. Without one, the body
// takes the accumulators as its last arguments and returns their next values.

#ifndef GRAFT_IR_LOOP_H_
#define GRAFT_IR_LOOP_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/attributes.h"
#include "graft/ir/index.h"
#include "graft/ir/op.h"

namespace graft {

enum class Iterator : uint8_t { kParallel, kReduction };

// How a scheduled loop runs. See the `kernel` op.
enum class LoopTag : uint8_t { kSerial, kUnroll, kBlock, kGroup, kThread };

struct LoopDim {
  const std::string& name() const { return variable.AsAtom()->name; }
  const Index& lower() const { return variable.AsAtom()->a; }
  const Index& upper() const { return variable.AsAtom()->b; }
  bool is_parallel() const { return iterator == Iterator::kParallel; }

  Index variable;  // From Index::Variable, so it holds the bounds.
  Iterator iterator = Iterator::kParallel;
  Index step = 1;
  LoopTag tag = LoopTag::kSerial;
};

std::vector<Index> VariablesOf(absl::Span<const LoopDim> dims);
// The upper bounds, which are the sizes of dimensions that start at 0.
std::vector<Index> ExtentsOf(absl::Span<const LoopDim> dims);

// The attributes that give these dimensions to an op with that opcode.
Attributes LoopAttributes(Opcode opcode, absl::Span<const LoopDim> dims);

// The parts of any op with the trait kLoop.
class LoopView {
 public:
  explicit LoopView(const Op& op) : op_(&op) {}

  std::vector<LoopDim> dims() const;
  absl::Span<const Value> inputs() const;
  absl::Span<const Value> outputs() const;
  // The inputs, then the outputs: one for each of the body's buffer arguments.
  absl::Span<const Value> buffers() const;
  absl::Span<const Value> initial_values() const;
  Block& body() const { return op_->region(0); }
  Block* combiner() const;

 private:
  const Op* op_;
};

// True for load and store, whose buffer is their last operand.
inline bool IsAccess(const Op& op) {
  return op.Is(Opcode::kLoad) || op.Is(Opcode::kStore);
}
// What must be at least 0 for `at` to be within `dims`, if it can't be proved.
std::vector<Index> BoundsOf(absl::Span<const Index> at,
                            absl::Span<const Index> dims);

// The alloc, copy, global or to_buffer result, or the input argument of a loop
// on tensors, that `buffer` is a view of or stands for.
Value RootBuffer(Value buffer);
// True if it may not be written: it comes from to_buffer or a loop's input.
bool IsReadOnly(Value buffer);
// The buffers that `op` itself writes, not counting the ops in its regions.
std::vector<Value> WrittenBuffers(const Op& op);

}  // namespace graft

#endif  // GRAFT_IR_LOOP_H_
