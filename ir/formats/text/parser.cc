// Reads the text form.

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/float_mode.h"
#include "graft/ir/formats/common/attribute_reader.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/formats/common/module_reader.h"
#include "graft/ir/formats/common/scope.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/formats/text/scanner.h"
#include "graft/ir/out_of_memory.h"

namespace graft {
namespace formats {
namespace {

class FunctionParser {
 public:
  // `scanner` is just past the function's name.
  FunctionParser(ModuleReader& module, Function& function, TextScanner scanner)
      : module_(module), function_(function), in_(scanner), scope_(function) {}

  absl::Status Parse() {
    scope_.builder().set_location(in_.location());
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Parameter> inputs,
                           ParseParameters(/*allow_defaults=*/true));
    GRAFT_RETURN_IF_ERROR(scope_.AddInputs(inputs));
    GRAFT_RETURN_IF_ERROR(ParseOutputNames());
    GRAFT_RETURN_IF_ERROR(in_.Expect("{"));
    while (in_.ConsumeKeyword("require")) {
      GRAFT_RETURN_IF_ERROR(ParseRequirement());
    }
    GRAFT_ASSIGN_OR_RETURN(std::vector<Value> outputs, ParseOps());
    if (outputs.size() != function_.output_names().size()) {
      return scope_.location().Annotate(
          Invalid("the function names ", function_.output_names().size(),
                  " output(s), but returns ", outputs.size()));
    }
    return scope_.Create({Opcode::kReturn, std::move(outputs)}).status();
  }

 private:
  absl::StatusOr<std::vector<Parameter>> ParseParameters(bool allow_defaults) {
    GRAFT_RETURN_IF_ERROR(in_.Expect("("));
    std::vector<Parameter> parameters;
    GRAFT_RETURN_IF_ERROR(in_.ReadItems(")", [&]() -> absl::Status {
      Parameter& parameter = parameters.emplace_back();
      GRAFT_ASSIGN_OR_RETURN(parameter.name, in_.ReadValueName());
      GRAFT_RETURN_IF_ERROR(in_.Expect(":"));
      GRAFT_ASSIGN_OR_RETURN(parameter.type, in_.ReadTypeText());
      if (allow_defaults && in_.Consume("=")) {
        GRAFT_ASSIGN_OR_RETURN(defaults_.emplace_back(), in_.ReadTree());
        parameter.default_value = &defaults_.back();
      }
      return absl::OkStatus();
    }));
    return parameters;
  }

  absl::Status ParseOutputNames() {
    GRAFT_RETURN_IF_ERROR(in_.Expect("->"));
    GRAFT_RETURN_IF_ERROR(in_.Expect("("));
    return in_.ReadItems(")", [&]() -> absl::Status {
      GRAFT_ASSIGN_OR_RETURN(Tree name, in_.ReadName("an output's name"));
      function_.output_names().push_back(std::move(name.text));
      return absl::OkStatus();
    });
  }

  absl::Status ParseRequirement() {
    const Tree fact = in_.ReadUpToString();
    Tree message;
    if (in_.PeekOnLine("\"")) {
      GRAFT_ASSIGN_OR_RETURN(message, in_.ReadName("a message"));
    }
    return scope_.Require(fact, message.text);
  }

  // Reads up to the block's closing brace, and gives the values it returns.
  absl::StatusOr<std::vector<Value>> ParseOps() {
    while (true) {
      scope_.builder().set_location(in_.location());
      if (in_.ConsumeKeyword("return")) break;
      if (in_.Peek("}") || in_.AtEnd()) {
        return in_.Unexpected("the 'return' that ends every block");
      }
      GRAFT_ASSIGN_OR_RETURN(const std::vector<Tree> names, ParseValueNames());
      if (!names.empty()) GRAFT_RETURN_IF_ERROR(in_.Expect("="));
      GRAFT_RETURN_IF_ERROR(scope_.ReadOp(names, [&] { return ParseOp(); }));
    }
    GRAFT_ASSIGN_OR_RETURN(std::vector<Value> returned, ParseOperands());
    GRAFT_RETURN_IF_ERROR(in_.Expect("}"));
    return returned;
  }

  // A comma or a value on the next line would belong to the next op.
  bool ConsumeOnLine(absl::string_view token) {
    return in_.PeekOnLine(token) && in_.Consume(token);
  }

  absl::StatusOr<std::vector<Tree>> ParseValueNames() {
    std::vector<Tree> names;
    if (!in_.PeekOnLine("%")) return names;
    do {
      GRAFT_ASSIGN_OR_RETURN(names.emplace_back(), in_.ReadValueName());
    } while (ConsumeOnLine(","));
    return names;
  }

  absl::StatusOr<std::vector<Value>> ParseOperands() {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Tree> names, ParseValueNames());
    std::vector<Value> operands;
    for (const Tree& name : names) {
      GRAFT_ASSIGN_OR_RETURN(operands.emplace_back(), scope_.ReadValue(name));
    }
    return operands;
  }

  absl::StatusOr<Tree> ParseAttributes() {
    Tree object{.kind = Tree::kObject, .line = scope_.location().line()};
    if (!ConsumeOnLine("{")) return object;
    GRAFT_RETURN_IF_ERROR(in_.ReadItems("}", [&]() -> absl::Status {
      GRAFT_ASSIGN_OR_RETURN(Tree key, in_.ReadName("an attribute's name"));
      GRAFT_RETURN_IF_ERROR(in_.Expect("="));
      GRAFT_ASSIGN_OR_RETURN(object.items.emplace_back(), in_.ReadTree());
      object.items.back().key = std::move(key.text);
      return absl::OkStatus();
    }));
    return object;
  }

  absl::StatusOr<std::vector<Type>> ParseResultTypes() {
    std::vector<Type> types;
    if (!in_.Consume(":")) return types;
    do {
      GRAFT_ASSIGN_OR_RETURN(const Tree type, in_.ReadTypeText());
      GRAFT_ASSIGN_OR_RETURN(types.emplace_back(), scope_.ReadType(type));
    } while (ConsumeOnLine(","));
    return types;
  }

  absl::Status ParseRegion(OpSpec& op) {
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Parameter> parameters,
                           ParseParameters(/*allow_defaults=*/false));
    std::vector<Tree> names;
    std::vector<Type> types;
    for (const Parameter& parameter : parameters) {
      names.push_back(parameter.name);
      GRAFT_ASSIGN_OR_RETURN(types.emplace_back(),
                             scope_.ReadType(parameter.type));
    }
    GRAFT_RETURN_IF_ERROR(in_.Expect("{"));
    GRAFT_ASSIGN_OR_RETURN(
        op.regions.emplace_back(),
        scope_.ReadRegion(names, types, [&] { return ParseOps(); }));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Value>> ParseOp() {
    const Location location = scope_.location();
    GRAFT_ASSIGN_OR_RETURN(const Tree name, in_.ReadName("an op"));
    if (name.text == "require" || name.text == "return") {
      return Fault(location, name, "'", name.text, "' is out of place: ",
                   "requirements come first in a function, and a return last");
    }
    GRAFT_ASSIGN_OR_RETURN(const OpInfo* info, ReadOpName(location, name));
    OpSpec op{info->opcode};
    GRAFT_ASSIGN_OR_RETURN(op.operands, ParseOperands());
    GRAFT_ASSIGN_OR_RETURN(const Tree attributes, ParseAttributes());
    GRAFT_ASSIGN_OR_RETURN(op.types, ParseResultTypes());
    GRAFT_ASSIGN_OR_RETURN(
        op.attributes,
        ReadAttributes(scope_, attributes, info->attributes,
                       op.types.empty() ? nullptr : &op.types.front()));
    while (in_.Peek("(")) {
      GRAFT_RETURN_IF_ERROR(
          module_.Nest(location, [&] { return ParseRegion(op); }));
    }
    if (op.opcode == Opcode::kCall) {
      GRAFT_RETURN_IF_ERROR(
          module_.ReadFunction(location, op.attributes.GetString("callee"))
              .status());
    }
    return scope_.Create(std::move(op));
  }

  ModuleReader& module_;
  Function& function_;
  TextScanner in_;
  Scope scope_;
  std::deque<Tree> defaults_;
};

// Reads a global, or notes where a function is and skips it.
absl::Status ParseDefinition(TextScanner& in, ModuleReader& module) {
  const bool is_global = in.ConsumeKeyword("global");
  if (!is_global && !in.ConsumeKeyword("func")) {
    return in.Unexpected("'func' or 'global'");
  }
  GRAFT_RETURN_IF_ERROR(in.Expect("@"));
  GRAFT_ASSIGN_OR_RETURN(const Tree name, in.ReadName("a name after '@'"));
  if (is_global) {
    GRAFT_RETURN_IF_ERROR(in.Expect("="));
    GRAFT_ASSIGN_OR_RETURN(const Tree literal, in.ReadTree());
    GRAFT_ASSIGN_OR_RETURN(Tensor value,
                           ReadLiteral(module.location(), literal, nullptr));
    return module.AddGlobal(name, std::move(value));
  }
  const TextScanner start = in;
  in.SkipBraces();
  return module.AddFunction(name, [&module, start](Function& function) {
    return FunctionParser(module, function, start).Parse();
  });
}

}  // namespace
}  // namespace formats

absl::StatusOr<Module> ParseText(absl::string_view text,
                                 absl::string_view file) try {
  const DefaultFloatMode float_mode;
  formats::TextScanner in(text, file);
  formats::ModuleReader module(file);
  while (!in.AtEnd()) {
    GRAFT_RETURN_IF_ERROR(formats::ParseDefinition(in, module));
  }
  return std::move(module).Finish();
} catch (const std::bad_alloc&) {
  return OutOfMemory(file);
}

}  // namespace graft
