// Checks one op and gives its result types: the part of each row of the op
// table that the builder and the verifier share.

#ifndef GRAFT_IR_INFERENCE_H_
#define GRAFT_IR_INFERENCE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graft/ir/module.h"

namespace graft {

// An op that may not have been made yet.
struct OpParts {
  Opcode opcode;
  absl::Span<const Value> operands;
  const Attributes& attributes;
  absl::Span<const Type> declared_types;  // Empty if none were given.
  absl::Span<Block* const> regions;
  const Module& module;
};

// Checks attributes against the op's row, widens integers to indices where the
// row wants them, and drops optional ones that have their default value.
absl::Status NormalizeAttributes(const OpInfo& info, Attributes& attributes);

// `require` is given each fact about sizes that is neither proved nor
// disproved.
absl::StatusOr<std::vector<Type>> InferTypes(
    const OpParts& op, absl::FunctionRef<void(Requirement)> require);

// The variables, lane or run-time value that the op gives names to.
std::vector<Index> DeclaredVariables(const Op& op);

// Checks what every type must satisfy.
absl::Status CheckType(const Type& type);

// What a callee's symbols and unranked shapes stand for in one call.
struct CallBinding {
  CallBinding(const Function& callee, absl::Span<const Value> operands);
  Shape operator()(const Shape& shape) const;

  Substitution symbols;
  std::map<std::string, Shape> unranked_shapes;
};

}  // namespace graft

#endif  // GRAFT_IR_INFERENCE_H_
