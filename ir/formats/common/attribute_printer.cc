#include "graft/ir/formats/common/attribute_printer.h"

#include <variant>

#include "absl/strings/str_cat.h"
#include "graft/ir/formats/common/names.h"

namespace graft::formats {
namespace {

struct AttributePrinter {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return absl::StrCat(value); }

  std::string operator()(const std::string& text) const {
    return syntax == Syntax::kJson ? Quote(text) : QuoteIfNeeded(text);
  }

  std::string operator()(const Index& index) const {
    if (!declares) return PrintIndex(index, syntax);
    return syntax == Syntax::kJson ? Quote(Declaration(index))
                                   : Declaration(index);
  }

  // In JSON, data takes the type of its node.
  std::string operator()(const Tensor& tensor) const {
    const bool typed = syntax == Syntax::kJson && op.num_results() == 1;
    return PrintLiteral(tensor, typed ? &op.result().type() : nullptr, syntax);
  }

  template <typename T>
  std::string operator()(const std::vector<T>& items) const {
    std::string text = "[";
    for (const T& item : items) {
      absl::StrAppend(&text, text.size() > 1 ? ", " : "", (*this)(item));
    }
    return text + "]";
  }

  const Op& op;
  Syntax syntax;
  bool declares;
};

}  // namespace

std::string PrintIndex(const Index& index, Syntax syntax) {
  const bool bare = syntax == Syntax::kText || index.is_constant();
  return bare ? index.ToString() : Quote(index.ToString());
}

std::vector<std::string> PrintAttributes(const Op& op,
                                         absl::Span<const AttributeSpec> specs,
                                         Syntax syntax) {
  std::vector<std::string> entries;
  for (const AttributeSpec& spec : specs) {
    const Attribute* attribute = op.attributes().Find(spec.name);
    if (attribute == nullptr) continue;
    const bool declares = spec.kind == AttributeSpec::kVariable ||
                          spec.kind == AttributeSpec::kVariables;
    const std::string value =
        std::visit(AttributePrinter{op, syntax, declares}, *attribute);
    entries.push_back(syntax == Syntax::kJson
                          ? absl::StrCat(Quote(spec.name), ": ", value)
                          : absl::StrCat(spec.name, " = ", value));
  }
  return entries;
}

}  // namespace graft::formats
