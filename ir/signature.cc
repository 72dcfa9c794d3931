#include "graft/ir/signature.h"

#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "graft/ir/status.h"
#include "graft/ir/type_parser.h"

namespace graft {
namespace {

std::string DimsToString(absl::Span<const int64_t> dims) {
  return Shape::Static(dims).ToString();
}

// As in ", where M = 3, N = 4".
std::string Where(absl::Span<const Index> indices, const Bindings& symbols) {
  std::set<std::string> facts;
  for (const Index& index : indices) {
    index.ForEachName([&](const AtomPtr& atom) {
      const auto found = symbols.find(atom->name);
      if (found != symbols.end())
        facts.insert(absl::StrCat(atom->name, " = ", found->second));
    });
  }
  return facts.empty() ? ""
                       : absl::StrCat(", where ", absl::StrJoin(facts, ", "));
}

absl::Status BindSymbols(const Type& type, const TensorView& given,
                         Sizes& sizes) {
  if (given.element != type.element) {
    return Invalid("it must be ", NameOf(type.element), ", but the data is ",
                   NameOf(given.element),
                   "; convert the data, with astype in NumPy");
  }
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(given.element, given.dims));
  if (!type.shape.is_ranked()) {
    sizes.symbols.emplace(type.shape.unranked_name(),
                          bytes / ByteWidth(given.element));
    sizes.unranked_shapes.emplace(
        type.shape.unranked_name(),
        std::vector<int64_t>(given.dims.begin(), given.dims.end()));
    return absl::OkStatus();
  }
  if (std::ssize(given.dims) != type.rank()) {
    return Invalid("its shape must be ", type.shape.ToString(),
                   ", but the data's is ", DimsToString(given.dims));
  }
  for (int d = 0; d < type.rank(); ++d) {
    const Atom* atom = type.dims()[d].AsAtom();
    if (atom != nullptr && atom->is_named())
      sizes.symbols.emplace(atom->name, given.dims[d]);
  }
  return absl::OkStatus();
}

absl::Status CheckShape(const Shape& shape, const TensorView& given,
                        const Sizes& sizes) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> dims, sizes.DimsOf(shape));
  if (absl::MakeConstSpan(dims) == given.dims) return absl::OkStatus();
  return Invalid("its shape must be ",
                 shape.is_ranked() ? shape.ToString() : DimsToString(dims),
                 Where(shape.dims(), sizes.symbols), ", but the data's is ",
                 DimsToString(given.dims));
}

// Puts its value in place of each "{expression}".
std::string FillIn(absl::string_view message, const Bindings& symbols) {
  std::string text;
  for (size_t open = 0; (open = message.find('{')) != message.npos;) {
    absl::StrAppend(&text, message.substr(0, open));
    message.remove_prefix(open + 1);
    absl::string_view rest = message;
    const absl::StatusOr<Index> index = ConsumeIndex(
        rest, [](absl::string_view name) { return Index::Symbol(name); });
    const auto value = index.ok() ? index->Evaluate(symbols) : std::nullopt;
    if (value && absl::ConsumePrefix(&rest, "}")) {
      absl::StrAppend(&text, *value);
      message = rest;
    } else {
      text += '{';
    }
  }
  return absl::StrCat(text, absl::StripSuffix(message, "."));
}

absl::Status Check(const Requirement& requirement, const Sizes& sizes) {
  if (requirement.kind == Requirement::kSameShape) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> first,
                           sizes.DimsOf(requirement.first));
    GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> second,
                           sizes.DimsOf(requirement.second));
    if (first == second) return absl::OkStatus();
    return Invalid(requirement.message, ": ", DimsToString(first), " and ",
                   DimsToString(second));
  }
  const std::optional<int64_t> a = requirement.a.Evaluate(sizes.symbols);
  const std::optional<int64_t> b = requirement.b.Evaluate(sizes.symbols);
  if (a && b && (requirement.kind == Requirement::kEqual ? *a == *b : *a <= *b))
    return absl::OkStatus();
  return Invalid(FillIn(requirement.message, sizes.symbols), ": it needs ",
                 requirement.ToString(),
                 Where({requirement.a, requirement.b}, sizes.symbols));
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> Sizes::DimsOf(const Shape& shape) const {
  if (!shape.is_ranked()) {
    const auto found = unranked_shapes.find(shape.unranked_name());
    if (found == unranked_shapes.end())
      return Invalid("the shape ", shape.ToString(), " is not known");
    return found->second;
  }
  std::vector<int64_t> dims;
  for (const Index& dim : shape.dims()) {
    const std::optional<int64_t> size = dim.Evaluate(symbols);
    if (!size || *size < 0) {
      return Invalid("the size ", dim.ToString(),
                     size ? " is negative" : " overflows or divides by zero",
                     Where({dim}, symbols));
    }
    dims.push_back(*size);
  }
  return dims;
}

Signature Signature::Of(const Function& function) {
  Signature signature;
  for (const Value input : function.inputs())
    signature.inputs.push_back({input.name(), input.type()});
  for (const auto& [position, value] : function.defaults())
    signature.inputs[position].default_value = value;
  for (size_t i = 0; i < function.outputs().size(); ++i) {
    signature.outputs.push_back(
        {function.output_names()[i], function.outputs()[i].type()});
  }
  signature.requirements = function.requirements();
  return signature;
}

absl::StatusOr<Sizes> Signature::Bind(
    absl::Span<const TensorView> given) const {
  if (given.size() != inputs.size()) {
    return Invalid("the program takes ", inputs.size(), " inputs, but ",
                   given.size(), " were given");
  }
  const auto in_input = [&](size_t i, const absl::Status& status) {
    return status.ok() ? status
                       : WithContext(status, absl::StrCat("input '",
                                                          inputs[i].name, "'"));
  };
  Sizes sizes;
  for (size_t i = 0; i < given.size(); ++i)
    GRAFT_RETURN_IF_ERROR(
        in_input(i, BindSymbols(inputs[i].type, given[i], sizes)));
  for (size_t i = 0; i < given.size(); ++i)
    GRAFT_RETURN_IF_ERROR(
        in_input(i, CheckShape(inputs[i].type.shape, given[i], sizes)));
  for (const Requirement& requirement : requirements) {
    GRAFT_RETURN_IF_ERROR(
        requirement.location.Annotate(Check(requirement, sizes)));
  }
  return sizes;
}

}  // namespace graft
