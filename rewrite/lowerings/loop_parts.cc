#include "graft/rewrite/lowerings/loop_parts.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

Attributes Access(Value buffer, const std::vector<Index>& at,
                  std::vector<Index> where) {
  std::erase_if(where, ProveNonNegative);
  for (const Index& bound : BoundsOf(at, buffer.dims())) {
    if (std::find(where.begin(), where.end(), bound) == where.end()) {
      where.push_back(bound);
    }
  }
  return {{"at", at}, {"where", std::move(where)}};
}

}  // namespace

Value NewBuffer(const Type& type, Builder& b) {
  return b.Alloc(type, {{"uninitialized", true}});
}

Value BufferOf(Value tensor, Builder& b) {
  return b.Make({Opcode::kToBuffer, {tensor}});
}

Value ContentsOf(Value buffer, Builder& b) {
  return b.Make({Opcode::kToTensor, {buffer}});
}

Value UninitializedTensor(Builder& b, const Type& type) {
  return ContentsOf(NewBuffer(type, b), b);
}

void FillWithZeros(Builder& b, Value array) {
  const LoopDim i =
      b.Dim(Iterator::kParallel, "i", 0, array.shape().NumElements());
  b.Loop({{i}}, [&](auto) {
    b.Store(0, array, Delinearize(i.variable, array.dims()));
    return std::vector<Value>();
  });
}

std::vector<LoopDim> DimsOver(Builder& b, Iterator iterator,
                              absl::string_view stem,
                              absl::Span<const Index> sizes) {
  std::vector<LoopDim> dims;
  for (const Index& size : sizes)
    dims.push_back(b.Dim(iterator, stem, 0, size));
  return dims;
}

void ForEach(Builder& b, Iterator iterator, absl::string_view stem,
             const Index& count, absl::FunctionRef<void(const Index&)> body) {
  const LoopDim dim = b.Dim(iterator, stem, 0, count);
  b.Loop({{dim}}, [&](auto) {
    body(dim.variable);
    return std::vector<Value>();
  });
}

Value AllHold(Builder& b, absl::Span<const Index> conditions) {
  Index least = 0;
  for (const Index& condition : conditions) least = Min(least, condition);
  return Eq(b.IndexValue(Max(least, -1), ElementType::kI32), 0);
}

Value LoadInside(Builder& b, Value buffer, const std::vector<Index>& at,
                 std::vector<Index> where) {
  return b.Make(
      {Opcode::kLoad, {buffer}, Access(buffer, at, std::move(where))});
}

void StoreInside(Builder& b, Value value, Value buffer,
                 const std::vector<Index>& at, std::vector<Index> where) {
  b.Create(
      {Opcode::kStore, {value, buffer}, Access(buffer, at, std::move(where))});
}

Value Saturated(Value integers) {
  if (integers.element() != ElementType::kU64) return integers;
  return Convert(Minimum(integers, std::numeric_limits<int64_t>::max()),
                 ElementType::kI64);
}

Index ToClampedIndex(Builder& b, Value scalar, const Index& least,
                     const Index& most) {
  return Max(least, Min(b.ToIndex(Saturated(scalar)), most));
}

ElementType CountingType(const Index& largest) {
  return ProveAtMost(largest, std::numeric_limits<int32_t>::max())
             ? ElementType::kI32
             : ElementType::kI64;
}

std::vector<Value> AddPairs(absl::Span<const Value> pairs) {
  const size_t count = pairs.size() / 2;
  std::vector<Value> sums(count);
  for (size_t i = 0; i < count; ++i) sums[i] = pairs[i] + pairs[count + i];
  return sums;
}

}  // namespace graft
