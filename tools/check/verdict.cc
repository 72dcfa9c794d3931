#include "tools/check/verdict.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "graft/ir/cloner.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/status.h"
#include "tools/check/comparison.h"
#include "tools/check/lift_constants.h"
#include "tools/check/rounding.h"
#include "tools/check/test_inputs.h"
#include "tools/command/inputs.h"

namespace graft::command {
namespace {

using Tensors = std::vector<Tensor>;

absl::StatusOr<Executable> CompileCopy(const Module& module,
                                       const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(Module copy, CloneModule(module));
  return Compile(std::move(copy), options);
}

// The value of a constant, or of a constant's broadcast.
absl::StatusOr<std::optional<Tensor>> LiteralOf(Value value) {
  const Op* broadcast = value.DefinedBy(Opcode::kBroadcastInDim);
  const Op* constant =
      (broadcast ? broadcast->operand(0) : value).DefinedBy(Opcode::kConstant);
  if (constant == nullptr) return std::nullopt;
  const Tensor& literal = constant->attributes().GetTensor("value");
  if (broadcast == nullptr) return literal;
  GRAFT_ASSIGN_OR_RETURN(const Tensors full, Evaluate(*broadcast, {literal}));
  return full[0];
}

// Expected values that the file states never pass through the backend, where a
// fault could spoil both sides alike.
absl::StatusOr<std::vector<std::optional<Tensor>>> TakeExpectedValues(
    Function& function) {
  Op& end = *function.body().back();
  std::vector<std::optional<Tensor>> expected;
  Builder b(end);
  for (int i = 1; i < end.num_operands(); i += 2) {
    GRAFT_ASSIGN_OR_RETURN(expected.emplace_back(), LiteralOf(end.operand(i)));
    if (expected.back()) end.SetOperand(i, b.Constant(Tensor()));
  }
  return expected;
}

// Gathers the failed comparisons of one program.
class Failures {
 public:
  Failures(const Module& module, bool explains_rounding)
      : module_(module), explains_rounding_(explains_rounding) {}

  void Add(const std::string& mismatch, const Tensors& inputs, size_t output,
           const Tensor& value, const Tensor& expected) {
    lines_.push_back(mismatch);
    if (!explains_rounding_) return;
    const absl::StatusOr<Tensors> wide = InterpretWidened(module_, inputs);
    if (!wide.ok()) {
      all_are_rounding_ = false;
      lines_.push_back(
          absl::StrCat("it can't be run in f64: ", wide.status().message()));
      return;
    }
    const RoundingVerdict verdict =
        JudgeRounding(value, expected, (*wide)[output]);
    all_are_rounding_ &= verdict.is_only_rounding;
    lines_.push_back(absl::StrCat(
        verdict.is_only_rounding ? "only rounding: " : "more than rounding: ",
        verdict.explanation));
  }

  Verdict Sum() const {
    if (lines_.empty()) return {};
    return {explains_rounding_ && all_are_rounding_ ? Verdict::kFailedInRounding
                                                    : Verdict::kFailed,
            absl::StrJoin(lines_, "\n")};
  }

 private:
  const Module& module_;
  bool explains_rounding_;
  bool all_are_rounding_ = true;
  std::vector<std::string> lines_;
};

absl::StatusOr<Verdict> RunChecks(TestProgram& test,
                                  const CheckArguments& arguments) {
  Function& function = test.module->main();
  if (!function.inputs().empty()) {
    return Invalid("a function with checks must have no arguments");
  }
  GRAFT_ASSIGN_OR_RETURN(const auto stated, TakeExpectedValues(function));
  const Tensors inputs = LiftConstants(function);
  GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                         CompileCopy(*test.module, {arguments.backend, 1}));
  GRAFT_ASSIGN_OR_RETURN(const Tensors outputs,
                         executable.Run(ViewsOf(inputs)));
  Failures failures(*test.module, arguments.explain_rounding);
  for (size_t i = 0; i < test.checks.size(); ++i) {
    const Tensor& value = outputs[2 * i];
    const Tensor expected = stated[i].value_or(outputs[2 * i + 1]);
    if (const auto mismatch = FindMismatch(value, expected, test.checks[i])) {
      failures.Add(absl::StrCat("line ", test.checks[i].location.line(), ": ",
                                *mismatch),
                   inputs, 2 * i, value, expected);
    }
  }
  return failures.Sum();
}

// Random indices would break them.
void DropPromisesAboutIndices(Function& function) {
  function.body().Walk([](Op& op) {
    for (const char* promise : {"unique_indices", "indices_are_sorted"}) {
      if (op.attributes().Has(promise)) op.SetAttribute(promise, false);
    }
  });
}

// On the reference backend, what is tested is the rewritten program.
absl::StatusOr<Verdict> CompareWithInterpreter(
    const Module& module, const CheckArguments& arguments) {
  GRAFT_ASSIGN_OR_RETURN(
      const Executable executable,
      CompileCopy(module, {arguments.backend, 1, 0, DefaultPipeline()}));
  GRAFT_ASSIGN_OR_RETURN(const Executable interpreter,
                         CompileCopy(module, {Backend::kReference}));
  const Signature& signature = executable.signature();
  if (signature.outputs.empty()) {
    return Verdict{Verdict::kSkipped, "it has no check and no result"};
  }
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Tensors> calls,
                         MakeUpInputs(signature));
  Failures failures(module, arguments.explain_rounding);
  for (const Tensors& inputs : calls) {
    const std::vector<TensorView> views = ViewsOf(inputs);
    GRAFT_ASSIGN_OR_RETURN(const Tensors expected, interpreter.Run(views));
    GRAFT_ASSIGN_OR_RETURN(const Tensors outputs, executable.Run(views));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto mismatch = FindDisagreement(outputs[i], expected[i]);
      if (!mismatch) continue;
      failures.Add(absl::StrCat(signature.outputs[i].name, ", a ",
                                expected[i].type().ToString(), ": ", *mismatch),
                   inputs, i, outputs[i], expected[i]);
    }
  }
  return failures.Sum();
}

absl::StatusOr<Verdict> Run(TestProgram& test,
                            const CheckArguments& arguments) {
  GRAFT_RETURN_IF_ERROR(test.module.status());
  if (!test.checks.empty()) return RunChecks(test, arguments);
  if (!test.module->main().inputs().empty()) {
    for (const auto& function : test.module->functions())
      DropPromisesAboutIndices(*function);
    return CompareWithInterpreter(*test.module, arguments);
  }
  GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                         CompileCopy(*test.module, {arguments.backend, 1}));
  GRAFT_RETURN_IF_ERROR(executable.Run({}).status());
  return Verdict{Verdict::kSkipped, "it runs, but has no check"};
}

}  // namespace

Verdict Judge(TestProgram test, const CheckArguments& arguments) {
  const absl::StatusOr<Verdict> verdict = Run(test, arguments);
  if (verdict.ok()) return *verdict;
  return {absl::IsUnimplemented(test.module.status()) ? Verdict::kSkipped
                                                      : Verdict::kFailed,
          std::string(verdict.status().message())};
}

}  // namespace graft::command
