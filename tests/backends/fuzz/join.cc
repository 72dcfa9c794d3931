// Puts programs side by side in one module, so that they share a compiler run.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "graft/ir/cloner.h"
#include "graft/ir/status.h"
#include "tests/backends/fuzz/random_program.h"

namespace graft::fuzz {
namespace {

// Adds the function's inputs, ops and outputs to `b`, with `suffix` after the
// names of its inputs, outputs and callees.
void Append(const Function& function, const std::string& suffix,
            Substitution symbols, Builder& b) {
  Cloner cloner(b, std::move(symbols));
  cloner.set_renames_variables(true);
  for (const Value input : function.inputs())
    cloner.Map(input, b.Input(input.name() + suffix, cloner(input.type())));
  cloner.set_hook([&](Op& op) {
    if (!op.Is(Opcode::kCall)) return false;
    const std::string callee =
        absl::StrCat(op.attributes().GetString("callee"), suffix);
    cloner.Map(
        op.result(),
        b.Make({Opcode::kCall, cloner(op.operands()), {{"callee", callee}}}));
    return true;
  });
  const std::vector<Value> outputs = cloner.Inline(function.body());
  for (size_t i = 0; i < outputs.size(); ++i)
    b.Output(function.output_names()[i] + suffix, outputs[i]);
}

}  // namespace

absl::StatusOr<RandomProgram> Join(absl::Span<const RandomProgram> programs) {
  RandomProgram joined;
  joined.calls.resize(programs[0].calls.size());
  Builder main(joined.module.AddFunction("main"));
  for (const RandomProgram& program : programs) {
    const std::string suffix = absl::StrCat("_", &program - programs.data());
    for (const auto& function : program.module.functions()) {
      if (function.get() == &program.module.main()) continue;
      Builder b(joined.module.AddFunction(function->name() + suffix));
      Append(*function, suffix, {}, b);
      GRAFT_RETURN_IF_ERROR(b.FinishFunction());
    }
    Substitution symbols;
    for (size_t i = 0; i < joined.calls.size(); ++i) {
      for (const auto& [name, size] : program.calls[i].sizes) {
        symbols[name] = Index::Symbol(name + suffix);
        joined.calls[i].sizes[name + suffix] = size;
      }
      for (const Tensor& input : program.calls[i].inputs)
        joined.calls[i].inputs.push_back(input);
    }
    Append(program.module.main(), suffix, std::move(symbols), main);
  }
  GRAFT_RETURN_IF_ERROR(main.FinishFunction());
  return joined;
}

}  // namespace graft::fuzz
