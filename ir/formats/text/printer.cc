// Prints the text form.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/ir/formats/common/attribute_printer.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/formats/text.h"

namespace graft {
namespace formats {
namespace {

class FunctionPrinter {
 public:
  FunctionPrinter(const Function& function, std::string& out)
      : function_(function), names_(function), out_(out) {}

  void Print() {
    std::vector<std::string> inputs = Parameters(function_.body());
    for (const auto& [position, value] : function_.defaults()) {
      const Type& type = function_.inputs()[position].type();
      inputs[position] += " = " + PrintLiteral(value, &type, Syntax::kText);
    }
    std::vector<std::string> outputs;
    for (const std::string& name : function_.output_names()) {
      outputs.push_back(QuoteIfNeeded(name));
    }
    absl::StrAppend(&out_, "func @", QuoteIfNeeded(function_.name()), "(",
                    absl::StrJoin(inputs, ", "), ") -> (",
                    absl::StrJoin(outputs, ", "), ") {\n");
    for (const Requirement& requirement : function_.requirements()) {
      absl::StrAppend(&out_, "  require ", requirement.ToString(), " ",
                      Quote(requirement.message), "\n");
    }
    for (const Op& op : function_.body()) PrintOp(op, "  ");
    out_ += "}\n";
  }

 private:
  std::string Name(Value value) const {
    const std::string& name = names_[value];
    return IsNumberedName(name) ? name : "%" + QuoteIfNeeded(name);
  }

  std::string Names(const std::vector<Value>& values) const {
    return absl::StrJoin(values, ", ", [&](std::string* out, Value value) {
      *out += Name(value);
    });
  }

  std::vector<std::string> Parameters(const Block& block) const {
    std::vector<std::string> parameters;
    for (const Value argument : block.arguments()) {
      parameters.push_back(Name(argument) + ": " + argument.type().ToString());
    }
    return parameters;
  }

  void PrintOp(const Op& op, const std::string& indent) {
    out_ += indent;
    if (op.num_results() > 0) out_ += Names(op.results()) + " = ";
    absl::StrAppend(&out_, op.info().name);
    if (op.num_operands() > 0) out_ += " " + Names(op.operands());
    const std::vector<std::string> attributes =
        PrintAttributes(op, op.info().attributes, Syntax::kText);
    if (!attributes.empty()) {
      absl::StrAppend(&out_, " {", absl::StrJoin(attributes, ", "), "}");
    }
    for (int i = 0; i < op.num_results(); ++i) {
      absl::StrAppend(&out_, i == 0 ? " : " : ", ",
                      op.result(i).type().ToString());
    }
    for (int i = 0; i < op.num_regions(); ++i) {
      absl::StrAppend(&out_, " (",
                      absl::StrJoin(Parameters(op.region(i)), ", "), ") {\n");
      for (const Op& inner : op.region(i)) PrintOp(inner, indent + "  ");
      out_ += indent + "}";
    }
    out_ += '\n';
  }

  const Function& function_;
  const ValueNames names_;
  std::string& out_;
};

}  // namespace
}  // namespace formats

std::string PrintText(const Module& module) {
  std::string text;
  for (const Global& global : module.globals()) {
    absl::StrAppend(&text, "global @", formats::QuoteIfNeeded(global.name),
                    " = ",
                    formats::PrintLiteral(global.initial_value, nullptr,
                                          formats::Syntax::kText),
                    "\n");
  }
  for (const auto& function : module.functions()) {
    formats::FunctionPrinter(*function, text).Print();
  }
  return text;
}

}  // namespace graft
