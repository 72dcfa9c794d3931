// Reads integer arithmetic on scalars as index expressions, where more can be
// proved.

#ifndef GRAFT_REWRITE_RULES_INTEGER_VALUES_H_
#define GRAFT_REWRITE_RULES_INTEGER_VALUES_H_

#include <cstdint>
#include <optional>

#include "graft/ir/op.h"

namespace graft {

// The values of an integer type that an Index can hold, and negate.
struct IntegerRange {
  int64_t least;
  int64_t most;
};
IntegerRange RangeOf(ElementType element);

// The scalar's exact value, if a few ops make it from constants and indices.
std::optional<Index> AsIndex(Value value);

// What each run of `body` adds to its argument at `position`, or 0 if that is
// not a constant.
int64_t StepOf(const Block& body, int position);

}  // namespace graft

#endif  // GRAFT_REWRITE_RULES_INTEGER_VALUES_H_
