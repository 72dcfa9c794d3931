// Shrinks a failing program, by edits that keep its results exact.

#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/rewrite/engine/dead_code.h"
#include "tests/backends/fuzz/random_program.h"

namespace graft::fuzz {
namespace {

using Values = std::vector<Value>;

// What a copy of a program keeps.
struct Edit {
  Values outputs;
  std::vector<RandomProgram::Call> calls;
  bool fixes_sizes = false;  // To those of the first call.
  // This region takes the place of its loop or branch, and runs once.
  const Block* unwrapped = nullptr;
};

// Leaves out the inputs and functions that nothing uses.
std::optional<RandomProgram> Copy(const Module& module, const Edit& edit) {
  const Function& main = module.main();
  Substitution sizes;
  for (const auto& [name, size] : edit.calls[0].sizes) {
    if (edit.fixes_sizes) sizes[name] = size;
  }
  absl::StatusOr<Module> copy = CloneModule(module);
  if (!copy.ok()) return std::nullopt;
  copy->EraseFunction(copy->main());
  RandomProgram result = {*std::move(copy), edit.calls};
  for (RandomProgram::Call& call : result.calls) call.inputs.clear();

  Builder b(result.module.AddFunction("main"));
  Cloner cloner(b, sizes);
  for (const Value input : main.inputs()) {
    // The first input binds the symbols.
    if (!input.HasUses() &&
        (input.position() > 0 || input.shape().StaticDims()))
      continue;
    cloner.Map(input, b.Input(input.name(), cloner(input.type())));
    for (size_t i = 0; i < edit.calls.size(); ++i)
      result.calls[i].inputs.push_back(edit.calls[i].inputs[input.position()]);
  }
  cloner.set_hook([&](Op& op) {
    if (edit.unwrapped == nullptr || edit.unwrapped->parent() != &op)
      return false;
    cloner.Map(op.results(),
               cloner.Inline(*edit.unwrapped, cloner(op.operands())));
    return true;
  });
  cloner.Inline(main.body());
  for (size_t i = 0; i < edit.outputs.size(); ++i)
    b.Output(absl::StrCat("y", i), cloner(edit.outputs[i]));
  if (!b.FinishFunction().ok()) return std::nullopt;
  // Draws and calls have effects, but the copy need not do as the original did.
  for (bool erased = true; std::exchange(erased, false);) {
    RemoveDeadCode(b.function().body());
    for (Op& op : b.function().body()) {
      if (op.HasUses() || op.Has(kTerminator) || op.Is(Opcode::kBindIndex))
        continue;
      op.Erase();
      erased = true;
    }
  }
  return result;
}

// Those that are exact, in the order of the text.
Values NamedResults(const Module& module) {
  Values named;
  module.main().body().Walk([&](Op& op) {
    for (const Value result : op.results()) {
      if (!result.name().empty() && result.HasUses()) named.push_back(result);
    }
  });
  return named;
}

// The accesses, loops and branches in hand-written loops, the outer ones first.
std::vector<Op*> Statements(const Module& module) {
  std::vector<Op*> statements;
  module.main().body().Walk([&](Op& op) {
    if (!IsHostLevel(*op.block()) && (IsAccess(op) || op.num_regions() > 0))
      statements.push_back(&op);
  });
  return statements;
}

// An operand, or an operand's operand, that could stand for `value`.
Value Ancestor(Value value, Value from, int depth) {
  if (depth == 0 || from.op() == nullptr) return {};
  for (const Value operand : from.op()->operands()) {
    if (operand.type() == value.type() && !operand.name().empty() &&
        (absl::StartsWith(operand.name(), kSmall) ||
         !absl::StartsWith(value.name(), kSmall)))
      return operand;
    if (const Value found = Ancestor(value, operand, depth - 1)) return found;
  }
  return {};
}

class Shrinker {
 public:
  Shrinker(RandomProgram program,
           absl::FunctionRef<bool(const RandomProgram&)> fails)
      : best_(std::move(program)), fails_(fails) {}

  RandomProgram Run() && {
    for (size_t i = 0; best_.calls.size() > 1 && i < best_.calls.size(); ++i)
      Try(best_.module, {outputs(), {best_.calls[i]}});
    if (!best_.calls[0].sizes.empty())
      Try(best_.module, {outputs(), {best_.calls[0]}, /*fixes_sizes=*/true});
    while (Unwrap()) {
    }
    for (const Value value : NamedResults(best_.module)) {
      if (value.op()->parent() == nullptr &&
          Try(best_.module, {{value}, best_.calls}))
        break;
    }
    // From the end, so that one edit removes as much as it can.
    for (size_t kept = 0; kept < NamedResults(best_.module).size();) {
      if (!Replace(kept, /*by_input=*/true) && !Replace(kept, false)) ++kept;
    }
    for (size_t kept = 0; kept < Statements(best_.module).size();) {
      if (!EraseStatement(kept)) ++kept;
    }
    Try(best_.module, {outputs(), best_.calls});
    return std::move(best_);
  }

 private:
  const Values& outputs() const { return best_.module.main().outputs(); }

  bool Try(const Module& module, const Edit& edit) {
    std::optional<RandomProgram> candidate = Copy(module, edit);
    if (!candidate || !fails_(*candidate)) return false;
    best_ = *std::move(candidate);
    return true;
  }

  bool Unwrap() {
    for (const Block* block : HostBlocks(best_.module.main().body())) {
      const Op* op = block->parent();
      if (op == nullptr || (op->Is(Opcode::kWhile) && block == &op->region(0)))
        continue;
      if (Try(best_.module, {outputs(), best_.calls, false, block}))
        return true;
    }
    return false;
  }

  bool Replace(size_t from_end, bool by_input) {
    const absl::StatusOr<Module> module = CloneModule(best_.module);
    if (!module.ok()) return false;
    const Value value = *(NamedResults(*module).rbegin() + from_end);
    std::vector<RandomProgram::Call> calls = best_.calls;
    Value other = Ancestor(value, value, 3);
    if (by_input) {
      if (!SuitsAnInput(value.shape())) return false;
      other = module->main().body().AddArgument(value.type());
      other.set_name(value.name());
      for (RandomProgram::Call& call : calls)
        call.inputs.push_back(RandomData(other, call.sizes, from_end));
    }
    if (!other) return false;
    value.ReplaceAllUsesWith(other);
    return Try(*module, {module->main().outputs(), calls});
  }

  bool EraseStatement(size_t position) {
    const absl::StatusOr<Module> module = CloneModule(best_.module);
    if (!module.ok()) return false;
    Op& op = *Statements(*module)[position];
    for (const Value result : op.results())
      result.ReplaceAllUsesWith(Builder(op).Constant(result.element(), 0));
    op.Erase();
    return Try(*module, {module->main().outputs(), best_.calls});
  }

  RandomProgram best_;
  absl::FunctionRef<bool(const RandomProgram&)> fails_;
};

}  // namespace

RandomProgram Shrink(RandomProgram program,
                     absl::FunctionRef<bool(const RandomProgram&)> fails) {
  return Shrinker(std::move(program), fails).Run();
}

}  // namespace graft::fuzz
