#include "graft/ir/inference/context.h"

#include "absl/strings/str_cat.h"

namespace graft {

namespace infer {
namespace {

bool ProveDifferent(const Index& a, const Index& b) {
  return ProveAtMost(a + 1, b) || ProveAtMost(b + 1, a);
}

}  // namespace

bool Context::Tensors(int first, int end) {
  for (int i = first; i < end; ++i) {
    if (type(i).is_buffer)
      return Fail("operand ", i, " must be a tensor, not ", type(i).ToString());
  }
  return true;
}

bool Context::RankedTensors() {
  for (int i = 0; i < num_operands(); ++i) {
    if (!type(i).shape.is_ranked()) {
      return Fail("operand ", i, " must have a known rank, but is ",
                  type(i).ToString(), "; reshape it first");
    }
  }
  return Tensors(0, num_operands());
}

bool Context::RankedBuffer(int operand) {
  return (type(operand).is_buffer && type(operand).shape.is_ranked()) ||
         Fail("operand ", operand, " must be a buffer of known rank, not ",
              type(operand).ToString(),
              "; a loop's body gets a buffer for each of its inputs and "
              "outputs");
}

bool Context::Scalar(int operand) {
  return type(operand).is_scalar() ||
         Fail("operand ", operand, " must be a scalar, not ",
              type(operand).ToString());
}

bool Context::SameElement(const Type& a, const Type& b) {
  return a.element == b.element ||
         Fail("the element types of ", a.ToString(), " and ", b.ToString(),
              " differ; convert one of them");
}

bool Context::SameTypes(absl::Span<const Value> values,
                        absl::Span<const Type> types, absl::string_view what) {
  const std::vector<Type> actual = TypesOf(values);
  return absl::MakeConstSpan(actual) == types ||
         Fail(what, " must be ", ListTypes(types), ", not ", ListTypes(actual));
}

bool Context::Length(size_t length, size_t expected,
                     absl::string_view attribute) {
  return length == expected ||
         Fail("'", attribute, "' must have ", expected,
              expected == 1 ? " entry" : " entries", ", not ", length);
}

bool Context::Axes(absl::Span<const int64_t> axes, int rank,
                   absl::string_view attribute) {
  std::vector<bool> is_listed(rank);
  for (const int64_t axis : axes) {
    if (axis < 0 || axis >= rank)
      return Fail("'", attribute, "' has axis ", axis, ", but the rank is ",
                  rank);
    if (is_listed[axis])
      return Fail("'", attribute, "' has axis ", axis, " twice");
    is_listed[axis] = true;
  }
  return true;
}

bool Context::ScalarRegion(const Block& region, absl::string_view what) {
  for (const Op& op : region) {
    if (op.num_regions() > 0 ||
        (op.Has(kHasEffects | kReadsMemory | kAllocates) &&
         !op.Is(Opcode::kCall))) {
      return Fail(what, " may only compute with scalars, but this one has a ",
                  op.info().name);
    }
  }
  return true;
}

bool Context::Combiner(const Block& region,
                       absl::Span<const Type> accumulators) {
  std::vector<Type> arguments(accumulators.begin(), accumulators.end());
  arguments.insert(arguments.end(), accumulators.begin(), accumulators.end());
  return ScalarRegion(region, "a combiner") &&
         SameTypes(region.arguments(), arguments, "the combiner's arguments") &&
         SameTypes(region.returned(), accumulators, "the combiner's results");
}

bool Context::Equal(const Index& a, const Index& b,
                    absl::string_view complaint) {
  return a == b ||
         Require({Requirement::kEqual, a, b}, ProveDifferent(a, b), complaint);
}

bool Context::AtMost(const Index& a, const Index& b,
                     absl::string_view complaint) {
  return ProveAtMost(a, b) || Require({Requirement::kAtMost, a, b},
                                      ProveAtMost(b + 1, a), complaint);
}

bool Context::SameShape(const Shape& a, const Shape& b,
                        absl::string_view complaint) {
  if (a == b) return true;
  if (!a.is_ranked() || !b.is_ranked()) {
    return Require({.kind = Requirement::kSameShape, .first = a, .second = b},
                   false, complaint);
  }
  const std::string detailed =
      absl::StrCat(complaint, " (", a.ToString(), " and ", b.ToString(), ")");
  if (a.rank() != b.rank()) return Fail(detailed);
  for (int i = 0; i < a.rank(); ++i) {
    if (ProveDifferent(a.dims()[i], b.dims()[i])) return Fail(detailed);
    if (!Equal(a.dims()[i], b.dims()[i], detailed)) return false;
  }
  return true;
}

bool Context::Require(Requirement requirement, bool is_false,
                      absl::string_view complaint) {
  if (is_false || !requirement.a.IsSize() || !requirement.b.IsSize()) {
    return Fail(complaint, ": it needs ", requirement.ToString());
  }
  requirement.message = absl::StrCat(InfoOf(op_.opcode).name, ": ", complaint);
  require_(std::move(requirement));
  return true;
}

}  // namespace infer

}  // namespace graft
