// Reads a JSON graph's globals and functions.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/formats/common/module_reader.h"
#include "graft/ir/formats/common/scope.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/json/document.h"
#include "graft/ir/formats/json/node_reader.h"
#include "graft/ir/formats/json/vocabulary.h"
#include "graft/ir/out_of_memory.h"

namespace graft {
namespace formats {
namespace {

// Keeps the names that are made up on the way clear of the user's variables.
void ReserveVariables(const Tree& tree, Function& function) {
  if (tree.key == "variable") function.ReserveName(tree.text);
  for (const Tree& item : tree.items) ReserveVariables(item, function);
}

// An input or a global.
absl::StatusOr<Parameter> ReadParameter(const Location& file,
                                        const Tree& object) {
  GRAFT_RETURN_IF_ERROR(
      CheckKeys(file, object, {"name", "type", "value", "doc"}));
  GRAFT_ASSIGN_OR_RETURN(const Tree* name, StringMember(file, object, "name"));
  GRAFT_ASSIGN_OR_RETURN(const Tree* type, StringMember(file, object, "type"));
  return Parameter{*name, *type, object.Find("value")};
}

absl::Status ReadInputs(Scope& scope, const Tree& graph) {
  const Location file = scope.location();
  GRAFT_ASSIGN_OR_RETURN(const auto objects, ListMember(file, graph, "inputs"));
  std::vector<Parameter> inputs;
  for (const Tree& object : objects) {
    GRAFT_ASSIGN_OR_RETURN(inputs.emplace_back(), ReadParameter(file, object));
  }
  return scope.AddInputs(inputs);
}

absl::Status ReadRequirements(Scope& scope, const Tree& graph) {
  const Location file = scope.location();
  GRAFT_ASSIGN_OR_RETURN(const auto objects,
                         ListMember(file, graph, "requirements"));
  for (const Tree& object : objects) {
    GRAFT_RETURN_IF_ERROR(CheckKeys(file, object, {"that", "message"}));
    GRAFT_ASSIGN_OR_RETURN(const Tree* fact,
                           StringMember(file, object, "that"));
    GRAFT_ASSIGN_OR_RETURN(const Tree* message,
                           StringMember(file, object, "message"));
    GRAFT_RETURN_IF_ERROR(scope.Require(*fact, message->text));
  }
  return absl::OkStatus();
}

// An output is a value's name, or {"name": ..., "from": ...} to rename it.
absl::Status ReadOutputs(Scope& scope, const Tree& graph) {
  const Tree* list = graph.Find("outputs");
  const Location at(scope.location().file(), (list ? *list : graph).line);
  if (list == nullptr) return Fault(at, graph, "the key 'outputs' is missing");
  scope.builder().set_location(at);
  GRAFT_ASSIGN_OR_RETURN(const auto outputs, ListMember(at, graph, "outputs"));
  std::vector<Value> values;
  for (const Tree& output : outputs) {
    const Tree* name = &output;
    const Tree* from = &output;
    if (output.kind == Tree::kObject) {
      GRAFT_RETURN_IF_ERROR(CheckKeys(at, output, {"name", "from", "doc"}));
      GRAFT_ASSIGN_OR_RETURN(name, StringMember(at, output, "name"));
      GRAFT_ASSIGN_OR_RETURN(from, StringMember(at, output, "from"));
    }
    GRAFT_ASSIGN_OR_RETURN(values.emplace_back(), scope.ReadValue(*from));
    scope.builder().function().output_names().push_back(name->text);
  }
  return scope.Create({Opcode::kReturn, std::move(values)}).status();
}

absl::Status AddFunction(ModuleReader& module, const Tree& graph,
                         const Tree& name) {
  return module.AddFunction(name, [&module, &graph](Function& function) {
    ReserveVariables(graph, function);
    Scope scope(function);
    scope.builder().set_location(module.location());
    GRAFT_RETURN_IF_ERROR(ReadInputs(scope, graph));
    GRAFT_RETURN_IF_ERROR(ReadRequirements(scope, graph));
    GRAFT_RETURN_IF_ERROR(ReadNodes(module, scope, graph));
    return ReadOutputs(scope, graph);
  });
}

absl::Status ReadGlobal(ModuleReader& module, const Tree& object) {
  const Location& file = module.location();
  GRAFT_ASSIGN_OR_RETURN(const Parameter global, ReadParameter(file, object));
  if (global.default_value == nullptr) {
    return Fault(file, object, "the key 'value' is missing");
  }
  GRAFT_ASSIGN_OR_RETURN(const Type type, ReadStaticType(file, global.type));
  GRAFT_ASSIGN_OR_RETURN(Tensor value,
                         ReadLiteral(file, *global.default_value, &type));
  return module.AddGlobal(global.name, std::move(value));
}

absl::Status CheckVersion(const Location& file, const Tree& root) {
  const Tree* version = root.Find("graft");
  if (version == nullptr) {
    return Fault(file, root, "not a Graft graph, which is an object with ",
                 "\"graft\": ", kJsonVersion);
  }
  int64_t number = 0;
  if (version->kind != Tree::kWord ||
      !absl::SimpleAtoi(version->text, &number) || number < 1) {
    return Expected(file, *version, "the format's version, such as 1");
  }
  if (number > kJsonVersion) {
    return Fault(file, *version, "the graph is in version ", number,
                 " of the format, but this Graft reads up to version ",
                 kJsonVersion, "; update Graft");
  }
  return absl::OkStatus();
}

absl::Status ReadRoot(ModuleReader& module, const Tree& root) {
  const Location& file = module.location();
  // First, since a newer version may have keys that this one lacks.
  GRAFT_RETURN_IF_ERROR(CheckVersion(file, root));
  const std::vector<absl::string_view> function_keys = {
      "name", "inputs", "requirements", "nodes", "outputs", "doc"};
  std::vector<absl::string_view> keys = function_keys;
  keys.insert(keys.end(), {"graft", "functions", "globals", "$schema"});
  GRAFT_RETURN_IF_ERROR(CheckKeys(file, root, keys));

  GRAFT_ASSIGN_OR_RETURN(const auto globals, ListMember(file, root, "globals"));
  for (const Tree& global : globals) {
    GRAFT_RETURN_IF_ERROR(ReadGlobal(module, global));
  }
  const Tree main{.line = root.line, .text = "main"};
  const Tree* name = &main;
  if (root.Find("name") != nullptr) {
    GRAFT_ASSIGN_OR_RETURN(name, StringMember(file, root, "name"));
  }
  GRAFT_RETURN_IF_ERROR(AddFunction(module, root, *name));
  GRAFT_ASSIGN_OR_RETURN(const auto functions,
                         ListMember(file, root, "functions"));
  for (const Tree& graph : functions) {
    GRAFT_RETURN_IF_ERROR(CheckKeys(file, graph, function_keys));
    GRAFT_ASSIGN_OR_RETURN(name, StringMember(file, graph, "name"));
    GRAFT_RETURN_IF_ERROR(AddFunction(module, graph, *name));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace formats

namespace {

void ForgetLines(formats::Tree& tree) {
  tree.line = 0;
  for (formats::Tree& item : tree.items) ForgetLines(item);
}

absl::StatusOr<Module> Parse(absl::string_view text, absl::string_view file,
                             bool keeps_lines) try {
  const DefaultFloatMode float_mode;
  GRAFT_ASSIGN_OR_RETURN(formats::Tree root,
                         formats::ParseJsonDocument(text, file));
  if (!keeps_lines) ForgetLines(root);
  formats::ModuleReader module(file);
  GRAFT_RETURN_IF_ERROR(formats::ReadRoot(module, root));
  return std::move(module).Finish();
} catch (const std::bad_alloc&) {
  return OutOfMemory(file);
}

}  // namespace

absl::StatusOr<Module> ParseJson(absl::string_view text,
                                 absl::string_view file) {
  return Parse(text, file, /*keeps_lines=*/true);
}

absl::StatusOr<Module> ParseEmbeddedJson(absl::string_view text,
                                         absl::string_view file) {
  return Parse(text, file, /*keeps_lines=*/false);
}

}  // namespace graft
