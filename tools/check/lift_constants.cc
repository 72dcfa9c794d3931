#include "tools/check/lift_constants.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "graft/rewrite/engine/dead_code.h"

namespace graft::command {
namespace {

bool IsInitialValue(const Op& op, int operand) {
  if (op.Is(Opcode::kSelectAndScatter)) return operand == 2;
  return (op.Is(Opcode::kReduce) || op.Is(Opcode::kReduceWindow)) &&
         operand >= op.num_operands() / 2;
}

// The scalar ops that only pass a constant on to a reduction's initial value.
absl::flat_hash_set<const Op*> CarriersOfInitialValues(const Block& body) {
  absl::flat_hash_set<const Op*> carriers;
  body.Walk([&](Op& op) {
    for (int i = 0; i < op.num_operands(); ++i) {
      if (!IsInitialValue(op, i)) continue;
      const Op* source = op.operand(i).op();
      while (source != nullptr && source->num_operands() == 1 &&
             source->operand(0).rank() == 0 && carriers.insert(source).second) {
        source = source->operand(0).op();
      }
    }
  });
  return carriers;
}

}  // namespace

std::vector<Tensor> LiftConstants(Function& function) {
  Block& body = function.body();
  RemoveDeadCode(body);
  const absl::flat_hash_set<const Op*> carriers = CarriersOfInitialValues(body);
  absl::flat_hash_map<const Op*, Value> inputs;
  std::vector<Tensor> values;
  body.Walk([&](Op& user) {
    for (int i = 0; i < user.num_operands(); ++i) {
      const Value operand = user.operand(i);
      const Op* constant = operand.DefinedBy(Opcode::kConstant);
      if (constant == nullptr || IsInitialValue(user, i) ||
          carriers.contains(&user) ||
          (user.block() != &body && operand.rank() == 0)) {
        continue;
      }
      Value& input = inputs[constant];
      if (!input) {
        input = body.AddArgument(operand.type());
        input.set_name(absl::StrCat("constant", values.size()));
        values.push_back(constant->attributes().GetTensor("value"));
      }
      user.SetOperand(i, input);
    }
  });
  RemoveDeadCode(body);
  return values;
}

}  // namespace graft::command
