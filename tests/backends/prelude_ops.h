// The ops that each target's prelude must have, and their meaning.

#ifndef GRAFT_TESTS_BACKENDS_PRELUDE_OPS_H_
#define GRAFT_TESTS_BACKENDS_PRELUDE_OPS_H_

#include <set>
#include <string>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/testing.h"

namespace graft {

inline constexpr ElementType kPreludeTypes[] = {
    ElementType::kBool, ElementType::kI8,   ElementType::kI16,
    ElementType::kI32,  ElementType::kI64,  ElementType::kU8,
    ElementType::kU16,  ElementType::kU32,  ElementType::kU64,
    ElementType::kF16,  ElementType::kBF16, ElementType::kF32,
    ElementType::kF64};

// Whether the op is called by its name alone, on operands of this type.
inline bool IsInPrelude(const OpInfo& op, ElementType type) {
  using enum Opcode;
  const std::set others = {kCompare, kComplex, kImag, kReal, kSelect};
  return op.Has(kElementwise) && (op.operand_types & ClassOf(type)) != 0 &&
         !IsHalf(type) && !op.Has(kComposite | kNeedsType) &&
         !others.contains(op.opcode);
}

inline std::string CallOf(const OpInfo& op) {
  const absl::string_view names = "a, b, c";
  return absl::StrCat(op.cpp_name, "(",
                      names.substr(0, 3 * op.operands.least - 2), ")");
}

// What the interpreter makes of the Value that `make` builds from operands.
template <typename Make>
Tensor Interpreted(const Tensors& operands, Make make) {
  Builder b;
  std::vector<Operand> inputs;
  for (const Tensor& operand : operands) {
    inputs.emplace_back(
        b.Input(absl::StrCat("x", inputs.size()), operand.type()));
  }
  b.Output("y", make(b, inputs));
  return Interpret(std::move(b).Finish().value(), operands).value()[0];
}

inline Tensor Reference(const Tensors& operands, Opcode opcode,
                        const Attributes& attributes = {}) {
  return Interpreted(operands, [&](Builder& b, const std::vector<Operand>& x) {
    return b.Elementwise(opcode, x, attributes);
  });
}

inline Tensor Converted(const Tensor& operand, ElementType to) {
  return Interpreted({operand}, [&](Builder&, const std::vector<Operand>& x) {
    return Convert(x[0].value, to);
  });
}

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_PRELUDE_OPS_H_
