#include "graft/ir/formats/common/attribute_reader.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/type_parser.h"

namespace graft::formats {
namespace {

class AttributeReader {
 public:
  AttributeReader(Scope& scope, const AttributeSpec& spec, const Type* result)
      : scope_(scope), spec_(spec), result_(result) {}

  absl::StatusOr<Attribute> Read(const Tree& tree) {
    switch (spec_.kind) {
      case AttributeSpec::kBool:
        return One(&AttributeReader::Bool, tree);
      case AttributeSpec::kInt:
        return One(&AttributeReader::Int, tree);
      case AttributeSpec::kInts:
        return Many(&AttributeReader::Int, tree);
      case AttributeSpec::kString:
        return One(&AttributeReader::String, tree);
      case AttributeSpec::kStrings:
        return Many(&AttributeReader::String, tree);
      case AttributeSpec::kIndex:
        return One(&AttributeReader::Expression, tree);
      case AttributeSpec::kIndexes:
        return Many(&AttributeReader::Expression, tree);
      case AttributeSpec::kVariable:
        return One(&AttributeReader::Variable, tree);
      case AttributeSpec::kVariables:
        return Many(&AttributeReader::Variable, tree);
      case AttributeSpec::kTensor:
        return One(&AttributeReader::Data, tree);
    }
    return Internal("unknown kind of attribute");
  }

 private:
  template <typename T>
  using ItemReader = absl::StatusOr<T> (AttributeReader::*)(const Tree&);

  template <typename T>
  absl::StatusOr<Attribute> One(ItemReader<T> read, const Tree& tree) {
    GRAFT_ASSIGN_OR_RETURN(T item, (this->*read)(tree));
    return Attribute(std::move(item));
  }

  template <typename T>
  absl::StatusOr<Attribute> Many(ItemReader<T> read, const Tree& tree) {
    if (tree.kind != Tree::kList) return Wrong(tree, "a list");
    std::vector<T> items;
    for (const Tree& item : tree.items) {
      GRAFT_ASSIGN_OR_RETURN(items.emplace_back(), (this->*read)(item));
    }
    return Attribute(std::move(items));
  }

  absl::Status Wrong(const Tree& tree, absl::string_view what) const {
    return Fault(scope_.location(), tree, "'", spec_.name, "' needs ", what,
                 ", not ", tree.Describe());
  }

  absl::StatusOr<bool> Bool(const Tree& tree) {
    if (tree.kind != Tree::kWord ||
        (tree.text != "true" && tree.text != "false")) {
      return Wrong(tree, "true or false");
    }
    return tree.text == "true";
  }

  absl::StatusOr<int64_t> Int(const Tree& tree) {
    int64_t value = 0;
    if (tree.kind != Tree::kWord || !absl::SimpleAtoi(tree.text, &value)) {
      return Wrong(tree, "a 64-bit integer");
    }
    return value;
  }

  absl::StatusOr<std::string> String(const Tree& tree) {
    const auto& choices = spec_.choices;
    if (!choices.empty() &&
        std::find(choices.begin(), choices.end(), tree.text) == choices.end()) {
      return Wrong(tree, "one of " + absl::StrJoin(choices, ", "));
    }
    if (tree.kind != Tree::kString && !IsIdentifier(tree.text)) {
      return Wrong(tree, "a string");
    }
    return tree.text;
  }

  absl::StatusOr<Index> Expression(const Tree& tree) {
    return scope_.ReadIndex(tree);
  }

  // "i in 0..N", or the name of a run-time value.
  absl::StatusOr<Index> Variable(const Tree& tree) {
    const absl::string_view text = tree.text;
    if (IsIdentifier(text)) return Index::Runtime(text);
    const size_t in = text.find(" in ");
    const size_t dots = text.find("..", in);
    if (dots == absl::string_view::npos) {
      return Wrong(tree, "a variable and its range, as in 'i in 0..N'");
    }
    const auto part = [&](size_t from, size_t to) {
      return Tree{.line = tree.line,
                  .text = std::string(absl::StripAsciiWhitespace(
                      text.substr(from, to - from)))};
    };
    GRAFT_ASSIGN_OR_RETURN(const Index lower, Expression(part(in + 4, dots)));
    GRAFT_ASSIGN_OR_RETURN(const Index upper,
                           Expression(part(dots + 2, text.size())));
    return scope_.DeclareVariable(part(0, in), lower, upper);
  }

  absl::StatusOr<Tensor> Data(const Tree& tree) {
    return ReadLiteral(scope_.location(), tree, result_);
  }

  Scope& scope_;
  const AttributeSpec& spec_;
  const Type* result_;
};

}  // namespace

absl::StatusOr<Attributes> ReadAttributes(
    Scope& scope, const Tree& object, absl::Span<const AttributeSpec> specs,
    const Type* result, std::vector<absl::string_view> other_keys) {
  std::vector<absl::string_view> names = std::move(other_keys);
  for (const AttributeSpec& spec : specs) names.push_back(spec.name);
  GRAFT_RETURN_IF_ERROR(
      CheckKeys(scope.location(), object, names, "attribute"));
  // In the table's order, where a variable comes before its uses.
  Attributes attributes;
  for (const AttributeSpec& spec : specs) {
    const Tree* tree = object.Find(spec.name);
    if (tree == nullptr) {
      if (!spec.required) continue;
      return Fault(scope.location(), object, "the attribute '", spec.name,
                   "' is missing");
    }
    GRAFT_ASSIGN_OR_RETURN(Attribute value,
                           AttributeReader(scope, spec, result).Read(*tree));
    attributes.Set(spec.name, std::move(value));
  }
  return attributes;
}

}  // namespace graft::formats
