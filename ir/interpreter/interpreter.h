// The reference meaning of a module, at any stage of compilation. It shares no
// code with the lowerings or the preludes, which are tested against it.

#ifndef GRAFT_IR_INTERPRETER_INTERPRETER_H_
#define GRAFT_IR_INTERPRETER_INTERPRETER_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/ir/tensor.h"

namespace graft {

// The globals' values between calls, by name. One that is missing starts from
// the module's initial value or, for the RNG's two, from their defaults.
using GlobalValues = std::map<std::string, Tensor, std::less<>>;

// Calls the main function of a verified module.
absl::StatusOr<std::vector<Tensor>> Interpret(const Module& module,
                                              absl::Span<const Tensor> inputs,
                                              GlobalValues* globals = nullptr);

// The results of an op with static types and no effects, for constant folding.
absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op,
                                             absl::Span<const Tensor> operands);

}  // namespace graft

#endif  // GRAFT_IR_INTERPRETER_INTERPRETER_H_
