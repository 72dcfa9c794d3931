#include "graft/ir/interpreter/interpreter.h"

#include "graft/ir/float_mode.h"
#include "graft/ir/interpreter/frame.h"

namespace graft {
namespace {

std::vector<Tensor> TensorsOf(const interpreter::Data& data) {
  std::vector<Tensor> tensors;
  for (const interpreter::Datum& datum : data) tensors.push_back(datum.tensor);
  return tensors;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Interpret(const Module& module,
                                              absl::Span<const Tensor> inputs,
                                              GlobalValues* globals) {
  const DefaultFloatMode float_mode;
  interpreter::Machine machine(module, globals ? *globals : GlobalValues());
  interpreter::Data arguments;
  for (const Tensor& input : inputs) arguments.push_back({input});
  GRAFT_ASSIGN_OR_RETURN(const interpreter::Data results,
                         machine.Call(module.main(), arguments));
  if (globals != nullptr) *globals = machine.SaveGlobals();
  return TensorsOf(results);
}

absl::StatusOr<std::vector<Tensor>> Evaluate(
    const Op& op, absl::Span<const Tensor> operands) {
  const DefaultFloatMode float_mode;
  if (operands.size() != op.operands().size()) {
    return Invalid(op.info().name, " has ", op.num_operands(),
                   " operands, but was given ", operands.size());
  }
  interpreter::Machine machine(op.block()->function().module(), {});
  interpreter::Frame frame(machine, {});
  for (int i = 0; i < op.num_operands(); ++i) {
    frame.Set(op.operand(i), {operands[i]});
  }
  GRAFT_RETURN_IF_ERROR(frame.Run(op));
  return TensorsOf(frame[op.results()]);
}

}  // namespace graft
