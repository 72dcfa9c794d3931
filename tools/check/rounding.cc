#include "tools/check/rounding.h"

#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_format.h"
#include "graft/ir/cloner.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/pass.h"
#include "graft/rewrite/target.h"
#include "tools/check/comparison.h"

namespace graft::command {
namespace {

constexpr double kFewUlps = 4;

ElementType Widened(ElementType element) {
  if (IsComplex(element)) return ElementType::kC128;
  return IsFloat(element) ? ElementType::kF64 : element;
}

Value Widened(Value value) { return Convert(value, Widened(value.element())); }

std::vector<Type> WidenedTypes(absl::Span<const Value> values) {
  std::vector<Type> types = TypesOf(values);
  for (Type& type : types) type.element = Widened(type.element);
  return types;
}

// An op whose meaning is tied to its type computes as before.
void CloneWidened(const Op& op, Cloner& cloner) {
  Builder& b = cloner.builder();
  const bool keeps_type =
      op.Is(Opcode::kConstant) || op.Is(Opcode::kBitcastConvert) ||
      op.Is(Opcode::kReinterpret) || op.Is(Opcode::kRngBitGenerator) ||
      op.Is(Opcode::kNextAfter);
  OpSpec spec{op.opcode(), cloner(op.operands()), op.attributes(),
              keeps_type ? TypesOf(op.results()) : WidenedTypes(op.results())};
  for (int i = 0; keeps_type && i < op.num_operands(); ++i) {
    spec.operands[i] = Convert(spec.operands[i], op.operand(i).element());
  }
  for (int i = 0; i < op.num_regions(); ++i) {
    const Block& region = op.region(i);
    spec.regions.push_back(b.Region(WidenedTypes(region.arguments()),
                                    [&](absl::Span<const Value> arguments) {
                                      return cloner.Inline(region, arguments);
                                    }));
  }
  const Op* copy = b.Create(std::move(spec));
  for (int i = 0; i < op.num_results(); ++i) {
    cloner.Map(op.result(i), copy ? Widened(copy->result(i)) : Value());
  }
}

// |value - truth| / |truth| in the 2-norm, in ULP of the value's type. Where
// the truth is not finite in that type, the value must be the same.
double NormwiseError(const Tensor& value, const Tensor& truth) {
  const ElementType real = RealPartOf(value.element());
  double error = 0;
  double norm = 0;
  const auto add = [&](double x, double exact) {
    const double rounded = Tensor::RealScalar(real, exact).GetReal(0);
    if (std::isfinite(rounded) && std::isfinite(x)) {
      error = std::hypot(error, x - exact);
      norm = std::hypot(norm, exact);
    } else if (x != rounded && !(std::isnan(x) && std::isnan(rounded))) {
      error = std::numeric_limits<double>::infinity();
    }
  };
  for (int64_t i = 0; i < value.size(); ++i) {
    add(value.GetReal(i), truth.GetReal(i));
    add(value.GetImag(i), truth.GetImag(i));
  }
  return error == 0 ? 0 : error / norm / EpsilonOf(real);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> InterpretWidened(
    const Module& module, absl::Span<const Tensor> inputs) {
  GRAFT_ASSIGN_OR_RETURN(Module inlined, CloneModule(module));
  GRAFT_ASSIGN_OR_RETURN(const Pass inliner, FindPass("inline"));
  GRAFT_RETURN_IF_ERROR(inliner.run(inlined, {}));
  const Function& function = inlined.main();
  Module wide;
  Builder b(wide.AddFunction("main"));
  std::vector<Value> arguments;
  for (const Value input : function.inputs()) {
    arguments.push_back(Widened(b.Input(input.name(), input.type())));
  }
  Cloner cloner(b);
  cloner.set_hook([&](Op& op) {
    CloneWidened(op, cloner);
    return true;
  });
  const std::vector<Value> outputs = cloner.Inline(function.body(), arguments);
  for (size_t i = 0; i < outputs.size(); ++i) {
    b.Output(function.output_names()[i], outputs[i]);
  }
  GRAFT_RETURN_IF_ERROR(b.FinishFunction());
  return Interpret(wide, inputs);
}

RoundingVerdict JudgeRounding(const Tensor& value, const Tensor& expected,
                              const Tensor& wide) {
  if (!IsFloat(RealPartOf(value.element())) ||
      value.type() != expected.type()) {
    return {false, "these are not floats of one type"};
  }
  if (value.element() == wide.element()) {
    const double gap = NormwiseError(value, expected);
    return {
        gap <= kFewUlps,
        absl::StrFormat("nothing is wider than f64; normwise, Graft's value "
                        "is %.3g ULP from the expected value",
                        gap)};
  }
  const double ours = NormwiseError(value, wide);
  const double theirs = NormwiseError(expected, wide);
  // An expected value that is far from the run in f64 vouches for neither.
  const bool is_near = theirs * EpsilonOf(value.element()) < 0.125;
  return {
      is_near && (ours <= 2 * theirs || ours <= kFewUlps),
      absl::StrFormat("against a run in f64, the normwise error is %.3g ULP "
                      "for Graft and %.3g ULP for the expected value",
                      ours, theirs)};
}

}  // namespace graft::command
