// Loops and branches over whole tensors, and the host-level code that they
// structure.

#ifndef GRAFT_IR_CONTROL_FLOW_H_
#define GRAFT_IR_CONTROL_FLOW_H_

#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/builder.h"

namespace graft {

// ---- Building. A region may use any value that was made before it.

// Replaces the carried values by `body` of them for as long as `condition`, a
// bool scalar, holds. Returns their last values.
std::vector<Value> While(
    Builder& builder, absl::Span<const Value> initial_values,
    absl::FunctionRef<Value(absl::Span<const Value>)> condition,
    RegionBody body, Caller caller = Caller());
// Likewise, `count` times: a constant or an expression of sizes.
std::vector<Value> Repeat(Builder& builder, const Index& count,
                          absl::Span<const Value> initial_values,
                          RegionBody body, Caller caller = Caller());

// Builds one branch, and returns its results.
using Branch = std::function<std::vector<Value>()>;

// Runs the branch that `index`, an i32 scalar, picks: the last if there is no
// such branch.
std::vector<Value> Case(Builder& builder, Value index,
                        absl::Span<const Branch> branches,
                        Caller caller = Caller());
// Runs one of two branches. `predicate` is a bool scalar.
std::vector<Value> If(Builder& builder, Value predicate, const Branch& on_true,
                      const Branch& on_false, Caller caller = Caller());

// ---- Reading.

// True for while and repeat.
bool IsHostLoop(const Op& op);

// Host-level code works on whole tensors and buffers, and launches kernels. It
// is a function's body, and the regions of the control ops in host-level code.
// A region that no op holds yet is not.
bool IsHostLevel(const Block& block);
// True if the buffer's memory belongs to host-level code, and not to a kernel.
bool IsHostBuffer(Value buffer);

// `block` and the host-level blocks in it, each before those that it holds.
std::vector<Block*> HostBlocks(Block& block);

// True if the value is defined in `block`, or in a region inside it.
bool IsDefinedIn(const Block& block, Value value);

}  // namespace graft

#endif  // GRAFT_IR_CONTROL_FLOW_H_
