// What the expansions that generate loops share.

#ifndef GRAFT_REWRITE_LOWERINGS_LOOP_PARTS_H_
#define GRAFT_REWRITE_LOWERINGS_LOOP_PARTS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/builder.h"

namespace graft {

// Uninitialised.
Value NewBuffer(const Type& type, Builder& b);
// Between a tensor and its memory, which may then only be read.
Value BufferOf(Value tensor, Builder& b);
Value ContentsOf(Value buffer, Builder& b);

// For an output that the loop fills completely.
Value UninitializedTensor(Builder& b, const Type& type);

// Adds a loop that clears a local array.
void FillWithZeros(Builder& b, Value array);

// A dimension from 0 to each size.
std::vector<LoopDim> DimsOver(Builder& b, Iterator iterator,
                              absl::string_view stem,
                              absl::Span<const Index> sizes);
// An inner loop that carries nothing.
void ForEach(Builder& b, Iterator iterator, absl::string_view stem,
             const Index& count, absl::FunctionRef<void(const Index&)> body);

// A bool scalar: whether each condition is at least 0.
Value AllHold(Builder& b, absl::Span<const Index> conditions);
// These do nothing, and a load gives zero, if `at` is out of bounds or one of
// `where` is negative. So they never need a check.
Value LoadInside(Builder& b, Value buffer, const std::vector<Index>& at,
                 std::vector<Index> where = {});
void StoreInside(Builder& b, Value value, Value buffer,
                 const std::vector<Index>& at, std::vector<Index> where = {});

// Integers of any type, as a type that holds no number past the largest i64.
Value Saturated(Value integers);
// An integer scalar as an index from `least` to `most`.
Index ToClampedIndex(Builder& b, Value scalar, const Index& least,
                     const Index& most);
// i32 if that is sure to hold `largest`, and otherwise i64.
ElementType CountingType(const Index& largest);

// The combiner of any number of sums.
std::vector<Value> AddPairs(absl::Span<const Value> pairs);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_LOOP_PARTS_H_
