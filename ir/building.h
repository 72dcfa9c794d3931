// What the functions that build ops share. It is not part of the API.

#ifndef GRAFT_IR_BUILDING_H_
#define GRAFT_IR_BUILDING_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/builder.h"

namespace graft::internal {

// Creates the op. After an error, returns `count` null values.
std::vector<Value> MakeResults(Builder& builder, OpSpec spec, size_t count);

// Makes an op whose only operand is x.
Value MakeUnary(Opcode opcode, const Operand& x, Attributes attributes,
                std::vector<Type> types = {});

// A region over a scalar like each of `values`, and then over a second of each.
std::unique_ptr<Block> CombinerRegion(Builder& builder,
                                      absl::Span<const Value> values,
                                      RegionBody body);

// What a `reduction` of no elements gives, with that op as its combiner.
Value InitialValue(Builder& builder, Opcode reduction, Opcode combiner,
                   ElementType element);

}  // namespace graft::internal

#endif  // GRAFT_IR_BUILDING_H_
