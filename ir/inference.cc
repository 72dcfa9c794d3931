#include "graft/ir/inference.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_join.h"
#include "graft/ir/inference/context.h"
#include "graft/ir/limits.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using Rule = bool (*)(infer::Context&);

constexpr Rule kRules[] = {
#define GRAFT_ELEMENTWISE(...) infer::Elementwise,
#define GRAFT_OP(Name, ...) infer::Name,
#include "graft/ir/elementwise_ops.inc"
#include "graft/ir/ops.inc"
#undef GRAFT_ELEMENTWISE
#undef GRAFT_OP
};

// The attribute's default, which also shows the alternative that it holds.
Attribute DefaultOf(AttributeSpec::Kind kind) {
  switch (kind) {
    case AttributeSpec::kBool:
      return false;
    case AttributeSpec::kInt:
      return int64_t{0};
    case AttributeSpec::kString:
      return std::string();
    case AttributeSpec::kInts:
      return std::vector<int64_t>();
    case AttributeSpec::kStrings:
      return std::vector<std::string>();
    case AttributeSpec::kIndex:
    case AttributeSpec::kVariable:
      return Index();
    case AttributeSpec::kIndexes:
    case AttributeSpec::kVariables:
      return std::vector<Index>();
    case AttributeSpec::kTensor:
      break;
  }
  return Tensor();
}

absl::Status CheckChoice(const AttributeSpec& spec, const std::string& choice) {
  if (spec.choices.empty() ||
      std::find(spec.choices.begin(), spec.choices.end(), choice) !=
          spec.choices.end()) {
    return absl::OkStatus();
  }
  return Invalid("'", spec.name, "' must be one of ",
                 absl::StrJoin(spec.choices, ", "), ", not '", choice, "'");
}

absl::Status NormalizeAttribute(const AttributeSpec& spec,
                                Attributes& attributes) {
  const Attribute* value = attributes.Find(spec.name);
  if (value == nullptr) {
    return spec.required ? Invalid("the attribute '", spec.name, "' is missing")
                         : absl::OkStatus();
  }
  if (const auto* number = std::get_if<int64_t>(value);
      number != nullptr && spec.kind == AttributeSpec::kIndex) {
    attributes.Set(spec.name, Index(*number));
  }
  if (const auto* list = std::get_if<std::vector<int64_t>>(value);
      list != nullptr && spec.kind == AttributeSpec::kIndexes) {
    attributes.Set(spec.name, std::vector<Index>(list->begin(), list->end()));
  }
  const Attribute default_value = DefaultOf(spec.kind);
  if (value->index() != default_value.index())
    return Invalid("the attribute '", spec.name,
                   "' has the wrong kind of value");
  if (!spec.required && *value == default_value) {
    attributes.Erase(spec.name);
    return absl::OkStatus();
  }
  if (const auto* choice = std::get_if<std::string>(value))
    return CheckChoice(spec, *choice);
  for (const std::string& choice : attributes.GetStrings(spec.name))
    GRAFT_RETURN_IF_ERROR(CheckChoice(spec, choice));
  return absl::OkStatus();
}

absl::Status CheckCount(size_t count, CountRange range,
                        absl::string_view noun) {
  if (std::cmp_greater_equal(count, range.least) &&
      std::cmp_less_equal(count, range.most))
    return absl::OkStatus();
  const bool too_few = std::cmp_less(count, range.least);
  const int limit = too_few ? range.least : range.most;
  const char* bound = too_few ? "at least " : "at most ";
  return Invalid("it takes ", range.least == range.most ? "" : bound, limit,
                 " ", noun, limit == 1 ? "" : "s", ", not ", count);
}

// Sizes that are inferred follow from the operands', but given ones may be
// wrong.
bool HasNoNegativeSize(infer::Context& c) {
  const bool are_given = InfoOf(c.op().opcode).Has(kNeedsType) ||
                         c.op().opcode == Opcode::kReindex;
  for (const Type& type : c.results()) {
    if (!are_given || type.is_buffer) continue;
    for (const Index& dim : type.dims()) {
      if (!c.AtMost(0, dim, "a size is negative")) return false;
    }
  }
  return true;
}

// The declared type may spell a size differently. The inferred one is kept.
bool MatchDeclaredTypes(infer::Context& c) {
  const absl::Span<const Type> declared = c.op().declared_types;
  if (declared.empty()) return true;
  if (declared.size() != c.results().size())
    return c.Fail("it has ", c.results().size(), " results, not ",
                  declared.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    const Type& inferred = c.results()[i];
    if (declared[i].element != inferred.element ||
        (declared[i].is_buffer && !inferred.is_buffer)) {
      return c.Fail("the result is ", inferred.ToString(), ", not ",
                    declared[i].ToString());
    }
    if (!c.SameShape(inferred.shape, declared[i].shape,
                     "the result's shape is not the declared one"))
      return false;
  }
  return true;
}

}  // namespace

absl::Status NormalizeAttributes(const OpInfo& info, Attributes& attributes) {
  for (const Attributes::Entry& entry : attributes.entries()) {
    if (info.FindAttribute(entry.first) != nullptr) continue;
    std::vector<absl::string_view> names;
    names.reserve(info.attributes.size());
    for (const AttributeSpec& spec : info.attributes)
      names.push_back(spec.name);
    return Invalid("unknown attribute '", entry.first, "'",
                   DidYouMean(entry.first, names));
  }
  for (const AttributeSpec& spec : info.attributes)
    GRAFT_RETURN_IF_ERROR(NormalizeAttribute(spec, attributes));
  bool overflowed = false;
  attributes.ForEachIndex(
      [&](const Index& index) { overflowed |= index.Overflowed(); });
  return overflowed
             ? Invalid(
                   "an index overflows 64 bits, or its expression is too large")
             : absl::OkStatus();
}

std::vector<Index> DeclaredVariables(const Op& op) {
  for (const AttributeSpec& spec : op.info().attributes) {
    if (spec.kind == AttributeSpec::kVariables)
      return op.attributes().GetIndexes(spec.name);
    if (spec.kind == AttributeSpec::kVariable && op.attributes().Has(spec.name))
      return {op.attributes().GetIndex(spec.name)};
  }
  return {};
}

absl::Status CheckType(const Type& type) {
  if (type.shape.is_scalar()) return absl::OkStatus();
  absl::InlinedVector<int64_t, 8> least_dims;
  for (const Index& dim : type.dims()) {
    if (dim.Overflowed())
      return Invalid(
          "a size overflows 64 bits, or its expression is too large");
    if (!dim.IsSize())
      return Invalid("the sizes of ", type.ToString(),
                     " may only use the inputs' sizes");
    least_dims.push_back(dim.is_constant() ? dim.constant() : 1);
  }
  return CheckedBytes(type.element, least_dims).status();
}

absl::StatusOr<std::vector<Type>> InferTypes(
    const OpParts& op, absl::FunctionRef<void(Requirement)> require) {
  const OpInfo& info = InfoOf(op.opcode);
  GRAFT_RETURN_IF_ERROR(
      CheckCount(op.operands.size(), info.operands, "operand"));
  GRAFT_RETURN_IF_ERROR(CheckCount(op.regions.size(), info.regions, "region"));
  if (info.Has(kNeedsType) && op.declared_types.empty())
    return Invalid("its result's type must be given");
  for (const Type& type : op.declared_types)
    GRAFT_RETURN_IF_ERROR(CheckType(type));
  infer::Context context(op, require);
  if (!kRules[static_cast<int>(op.opcode)](context) ||
      !MatchDeclaredTypes(context))
    return context.status();
  if (!HasNoNegativeSize(context)) return context.status();
  if (op.declared_types.empty()) {
    for (const Type& type : context.results())
      GRAFT_RETURN_IF_ERROR(CheckType(type));
  }
  return std::move(context.results());
}

CallBinding::CallBinding(const Function& callee,
                         absl::Span<const Value> operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& formal = callee.inputs()[i].shape();
    const Shape& actual = operands[i].shape();
    if (!formal.is_ranked()) {
      unranked_shapes.emplace(formal.unranked_name(), actual);
      symbols.emplace(formal.unranked_name(), actual.NumElements());
    }
    for (int d = 0; d < std::min(formal.rank(), actual.rank()); ++d) {
      const Atom* symbol = formal.dims()[d].AsAtom();
      if (symbol != nullptr && symbol->is_named())
        symbols.emplace(symbol->name, actual.dims()[d]);
    }
  }
}

Shape CallBinding::operator()(const Shape& shape) const {
  const auto found = unranked_shapes.find(shape.unranked_name());
  return found != unranked_shapes.end() ? found->second
                                        : shape.Substitute(symbols);
}

}  // namespace graft
