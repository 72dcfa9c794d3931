// Gathers, scatters, slices at computed places, windows and sorting, in the
// manner of ir/tensor_ops.h. A negative axis counts from the end.

#ifndef GRAFT_IR_INDEXING_OPS_H_
#define GRAFT_IR_INDEXING_OPS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// Maps a region's arguments to a bool.
using Comparator = absl::FunctionRef<Value(absl::Span<const Value> arguments)>;

// ---- Reading and writing at computed places.

// Each start is an integer scalar, clamped so that the slice fits.
Value DynamicSlice(const Operand& x, absl::Span<const Operand> starts,
                   std::vector<Index> sizes);
// x, with `update` written over it at starts that are clamped likewise.
Value DynamicUpdateSlice(const Operand& x, Value update,
                         absl::Span<const Operand> starts);

// As numpy.take, with indices clamped into the axis.
Value Take(const Operand& x, Value indices, int axis = 0);
// The reverse of Take: `updates` has the shape that it would give. Each
// replaces or adds to an element of x, in order; those out of bounds are
// dropped.
Value Put(const Operand& x, Value indices, const Operand& updates,
          int axis = 0);
Value AddAt(const Operand& x, Value indices, const Operand& updates,
            int axis = 0);

// These have StableHLO's attributes, as ir/ops.inc lists them.
Value Gather(const Operand& x, Value indices, Attributes attributes);
// `combiner` maps (old elements..., updates...) to the new elements.
std::vector<Value> Scatter(const std::vector<Value>& inputs, Value indices,
                           absl::Span<const Value> updates,
                           Attributes attributes, RegionBody combiner,
                           Caller caller = Caller());

// ---- Windows.

// Each list has an entry for every axis, or is empty for the default.
struct Window {
  std::vector<Index> sizes;
  std::vector<int64_t> strides = {};
  std::vector<Index> padding = {};  // Two entries for each: low, then high.
  std::vector<int64_t> dilations = {};
  std::vector<int64_t> base_dilations = {};
};

// Reduces each window, with a combiner like that of Reduce.
std::vector<Value> ReduceWindow(std::vector<Value> inputs,
                                absl::Span<const Value> initial_values,
                                const Window& window, RegionBody combiner,
                                Caller caller = Caller());
// Pools with add, multiply, maximum, minimum, and, or or xor.
Value ReduceWindowWith(Opcode combiner, const Operand& x, const Window& window);
// `select` is true to keep the first of two elements of x. The window can't be
// dilated.
Value SelectAndScatter(const Operand& x, Value source, const Operand& initial,
                       const Window& window, Comparator select,
                       RegionBody combiner);

// Element i combines elements 0 to i of the axis.
Value Cumulative(Opcode combiner, const Operand& x, int axis = -1);
// Running sums.
Value Cumsum(const Operand& x, int axis = -1);

// ---- Sorting, which is always stable.

// Sorts the inputs together. `less` gets two elements of the first input, two
// of the second, and so on.
std::vector<Value> SortBy(std::vector<Value> inputs, int axis, Comparator less,
                          Caller caller = Caller());
// In ascending order, with NaN last, and -0 equal to +0.
Value Sort(const Operand& x, int axis = -1);
// The i32 positions that Sort takes its elements from.
Value Argsort(const Operand& x, int axis = -1);

// What TopK returns.
struct Largest {
  Value values;
  Value positions;  // i32
};
// Along the last axis, in descending order.
Largest TopK(const Operand& x, const Index& k);

}  // namespace graft

#endif  // GRAFT_IR_INDEXING_OPS_H_
