// Writes a module as a JSON graph, one node a line.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graft/ir/formats/common/attribute_printer.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/json/document.h"
#include "graft/ir/formats/json/vocabulary.h"
#include "graft/ir/loop.h"

namespace graft {
namespace formats {
namespace {

using Items = std::vector<std::string>;

std::string Member(absl::string_view key, absl::string_view value) {
  return absl::StrCat("\"", key, "\": ", value);
}

std::string List(const Items& items) {
  return "[" + absl::StrJoin(items, ", ") + "]";
}

std::string Object(const Items& members) {
  return "{" + absl::StrJoin(members, ", ") + "}";
}

std::string OneOrMany(const Items& items) {
  return items.size() == 1 ? items.front() : List(items);
}

// One item a line, between brackets whose own lines have `indent`.
std::string Lines(const Items& items, const std::string& indent,
                  absl::string_view brackets = "[]") {
  if (items.empty()) return std::string(brackets);
  const std::string line = "\n  " + indent;
  return absl::StrCat(brackets.substr(0, 1), line,
                      absl::StrJoin(items, "," + line), "\n", indent,
                      brackets.substr(1));
}

// An input or a global; `name` is quoted.
std::string Parameter(absl::string_view name, const Type& type,
                      const Tensor* value) {
  Items members = {Member("name", name),
                   Member("type", Quote(type.ToString()))};
  if (value != nullptr) {
    members.push_back(
        Member("value", PrintLiteral(*value, &type, Syntax::kJson)));
  }
  return Object(members);
}

std::string Dimension(const Op& loop, const LoopDim& dim, size_t position) {
  Items members = {Member("variable", Quote(dim.name())),
                   Member("lower", PrintIndex(dim.lower(), Syntax::kJson)),
                   Member("upper", PrintIndex(dim.upper(), Syntax::kJson)),
                   Member("step", PrintIndex(dim.step, Syntax::kJson))};
  if (loop.Is(Opcode::kLoop)) {
    members.push_back(Member(
        "iterator", Quote(dim.is_parallel() ? "parallel" : "reduction")));
  }
  const std::vector<std::string>& tags = loop.attributes().GetStrings("tags");
  if (!tags.empty()) members.push_back(Member("tag", Quote(tags[position])));
  return Object(members);
}

Items Attrs(const Op& op, const std::string& indent) {
  Items attrs = PrintAttributes(op, NodeAttributes(op.info()), Syntax::kJson);
  if (op.Has(kLoop)) {
    Items dims;
    for (const LoopDim& dim : LoopView(op).dims()) {
      dims.push_back(Dimension(op, dim, dims.size()));
    }
    attrs.push_back(Member(kLoopDimensions, Lines(dims, indent)));
  }
  return attrs;
}

class FunctionWriter {
 public:
  explicit FunctionWriter(const Function& function)
      : function_(function), names_(function) {}

  // Appends the function's members, whose lines have `indent`.
  void Write(const std::string& indent, Items& members) const {
    if (function_.name() != "main" ||
        &function_ != function_.module().functions().front().get()) {
      members.push_back(Member("name", Quote(function_.name())));
    }
    members.push_back(
        Member("inputs", Lines(Inputs(function_.body()), indent)));
    Items requirements;
    for (const Requirement& requirement : function_.requirements()) {
      requirements.push_back(
          Object({Member("that", Quote(requirement.ToString())),
                  Member("message", Quote(requirement.message))}));
    }
    if (!requirements.empty()) {
      members.push_back(Member("requirements", Lines(requirements, indent)));
    }
    members.push_back(Member("nodes", Nodes(function_.body(), indent)));
    members.push_back(Member("outputs", List(Outputs())));
  }

 private:
  Items Names(const std::vector<Value>& values) const {
    Items names;
    for (const Value value : values) names.push_back(Quote(names_[value]));
    return names;
  }

  Items Inputs(const Block& block) const {
    Items inputs;
    for (const Value input : block.arguments()) {
      const auto found = function_.defaults().find(input.position());
      const bool has_default =
          &block == &function_.body() && found != function_.defaults().end();
      inputs.push_back(Parameter(Quote(names_[input]), input.type(),
                                 has_default ? &found->second : nullptr));
    }
    return inputs;
  }

  Items Outputs() const {
    Items outputs = Names(function_.outputs());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string name = Quote(function_.output_names()[i]);
      if (name == outputs[i]) continue;
      outputs[i] = Object({Member("name", name), Member("from", outputs[i])});
    }
    return outputs;
  }

  std::string Nodes(const Block& block, const std::string& indent) const {
    Items nodes;
    for (const Op& op : block) {
      if (!op.Has(kTerminator)) nodes.push_back(Node(op, indent + "  "));
    }
    return Lines(nodes, indent);
  }

  std::string Region(const Block& region, const std::string& indent) const {
    return Lines({Member("inputs", List(Inputs(region))),
                  Member("nodes", Nodes(region, indent + "  ")),
                  Member("outputs", List(Names(region.returned())))},
                 indent, "{}");
  }

  std::string Node(const Op& op, const std::string& indent) const {
    Items members;
    if (op.num_results() > 0) {
      members.push_back(Member("name", OneOrMany(Names(op.results()))));
    }
    members.push_back(Member("op", Quote(op.info().name)));
    if (op.num_operands() > 0) {
      members.push_back(Member("args", List(Names(op.operands()))));
    }
    const Items attrs = Attrs(op, indent);
    if (!attrs.empty()) members.push_back(Member("attrs", Object(attrs)));
    Items types;
    for (const Value result : op.results()) {
      types.push_back(Quote(result.type().ToString()));
    }
    if (!types.empty()) members.push_back(Member("type", OneOrMany(types)));
    Items regions;
    for (int i = 0; i < op.num_regions(); ++i) {
      regions.push_back(Region(op.region(i), indent));
    }
    if (!regions.empty()) members.push_back(Member("regions", List(regions)));
    return Object(members);
  }

  const Function& function_;
  const ValueNames names_;
};

std::string PrintModule(const Module& module) {
  Items members = {Member("graft", absl::StrCat(kJsonVersion))};
  Items globals;
  for (const Global& global : module.globals()) {
    globals.push_back(Parameter(Quote(global.name), global.initial_value.type(),
                                &global.initial_value));
  }
  if (!globals.empty()) {
    members.push_back(Member("globals", Lines(globals, "  ")));
  }
  Items functions;
  for (const auto& function : module.functions()) {
    if (function == module.functions().front()) {
      FunctionWriter(*function).Write("  ", members);
      continue;
    }
    Items graph;
    FunctionWriter(*function).Write("      ", graph);
    functions.push_back(Lines(graph, "    ", "{}"));
  }
  if (!functions.empty()) {
    members.push_back(Member("functions", Lines(functions, "  ")));
  }
  return Lines(members, "", "{}") + "\n";
}

}  // namespace
}  // namespace formats

absl::StatusOr<std::string> PrintJson(const Module& module) {
  std::string json = formats::PrintModule(module);
  // A name may be any bytes, but JSON holds only Unicode.
  GRAFT_RETURN_IF_ERROR(
      WithContext(formats::ParseJsonDocument(json, "output").status(),
                  "a name or message can't be written as JSON"));
  return json;
}

}  // namespace graft
