#include "graft/ir/formats/stablehlo/syntax.h"

#include <cstddef>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/stablehlo/attribute_syntax.h"
#include "graft/ir/formats/stablehlo/scanner.h"

namespace graft::stablehlo {
namespace {

// An attribute that a pretty form writes under another key, or under none, in
// which case `pretty` is its position.
struct Spelling {
  absl::string_view op;
  absl::string_view pretty;
  absl::string_view generic;
};

constexpr Spelling kSpellings[] = {
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"call", "0", "callee"},
    {"compare", "0", "comparison_direction"},
    {"compare", "1", "compare_type"},
    {"composite", "0", "name"},
    {"concatenate", "dim", "dimension"},
    {"constant", "0", "value"},
    {"convolution", "dim_numbers", "dimension_numbers"},
    {"custom_call", "0", "call_target_name"},
    {"dot", "precision", "precision_config"},
    {"dot_general", "precision", "precision_config"},
    {"dynamic_broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"dynamic_iota", "dim", "iota_dimension"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"expect_almost_eq_const", "0", "value"},
    {"expect_eq_const", "0", "value"},
    {"fft", "length", "fft_length"},
    {"fft", "type", "fft_type"},
    {"get_dimension_size", "dim", "dimension"},
    {"get_tuple_element", "0", "index"},
    {"iota", "dim", "iota_dimension"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"pad", "low", "edge_padding_low"},
    {"reverse", "dims", "dimensions"},
    {"rng", "distribution", "rng_distribution"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"transpose", "dims", "permutation"},
};

absl::string_view GenericName(absl::string_view op, absl::string_view pretty) {
  op.remove_prefix(op.find('.') + 1);
  for (const Spelling& spelling : kSpellings) {
    if (spelling.op == op && spelling.pretty == pretty) return spelling.generic;
  }
  return pretty;
}

// The func and builtin dialects may be left out.
std::string WithDialect(absl::string_view name) {
  if (absl::StrContains(name, '.')) return std::string(name);
  return absl::StrCat(name == "module" ? "builtin." : "func.", name);
}

size_t CountResults(const OpNode& op) {
  size_t count = 0;
  for (const ResultGroup& group : op.results) count += group.count;
  return count;
}

// From where the generic form of a function has them.
void MoveArgumentAttributes(OpNode& function) {
  const AttributeNode* list = function.attributes.Find("arg_attrs");
  if (list == nullptr || function.regions.empty()) return;
  std::vector<ArgumentNode>& arguments = function.regions[0].arguments;
  for (size_t i = 0; i < arguments.size() && i < list->items.size(); ++i) {
    arguments[i].attributes = list->items[i];
  }
}

class Parser {
 public:
  Parser(absl::string_view text, absl::string_view file, int first_line)
      : in_(text, file, first_line) {}

  absl::StatusOr<FileNode> File() {
    FileNode file;
    while (!in_.AtEnd()) {
      if (in_.Try("{-#")) {
        Resources("#-}");
        AttachResources(file.ops);
      } else if (in_.Try("#")) {
        Alias(file);
      } else {
        file.ops.push_back(Op());
      }
    }
    if (!in_.ok()) return in_.status();
    return file;
  }

 private:
  // name: "0x...", in groups such as `dialect_resources: { builtin: { ... } }`.
  void Resources(absl::string_view close) {
    in_.List(close, [&] {
      const std::string name = in_.WordOrQuoted();
      in_.Expect(":");
      if (in_.Try("{")) {
        in_.Nested([&] { Resources("}"); });
      } else if (in_.At("\"0x")) {
        in_.Expect("\"");
        resources_[name] = in_.Until('"');
      } else {
        in_.WordOrQuoted();
      }
    });
  }

  void AttachResources(std::vector<OpNode>& ops) {
    for (OpNode& op : ops) {
      for (AttributeNode& value : op.attributes.items) {
        if (value.kind != AttributeNode::kResource) continue;
        value.elements = resources_[value.text];
      }
      for (RegionNode& region : op.regions) AttachResources(region.ops);
    }
  }

  void Alias(FileNode& file) {
    const absl::string_view name = in_.Word();
    in_.Expect("=");
    if (const LocationText location = ScanLocation(in_); !location.empty()) {
      file.location_aliases[name] = location;
    } else {
      ScanAttribute(in_);
    }
  }

  absl::string_view ValueName() {
    in_.Expect("%");
    return in_.Word();
  }

  OperandNode Operand() {
    const absl::string_view name = ValueName();
    return {name, in_.Try("#") ? in_.Count() : 0};
  }

  ArgumentNode Argument() {
    ArgumentNode argument{ValueName()};
    in_.Expect(":");
    argument.type = ScanType(in_);
    ScanDictionary(in_, argument.attributes);
    argument.location = ScanLocation(in_);
    return argument;
  }

  std::vector<ArgumentNode> Arguments() {
    std::vector<ArgumentNode> arguments;
    in_.Expect("(");
    in_.List(")", [&] { arguments.push_back(Argument()); });
    return arguments;
  }

  // `arguments` are those that the op has declared ahead of the region.
  RegionNode Region(std::vector<ArgumentNode> arguments = {}) {
    RegionNode region{std::move(arguments)};
    in_.Expect("{");
    if (in_.Try("^")) {
      in_.Word();
      if (in_.At("(")) region.arguments = Arguments();
      in_.Expect(":");
    }
    in_.Nested([&] {
      while (!in_.AtEnd() && !in_.At("}")) region.ops.push_back(Op());
    });
    in_.Expect("}");
    return region;
  }

  OpNode Op() {
    OpNode op;
    op.line = in_.Line();
    if (in_.At("%")) {
      in_.List("=", [&] {
        const absl::string_view name = ValueName();
        op.results.push_back({name, in_.Try(":") ? in_.Count() : 1});
      });
    }
    if (in_.At("\"")) {
      op.name = in_.Quoted();
      Generic(op);
      if (op.name == "func.func") MoveArgumentAttributes(op);
    } else {
      if (in_.PeekWord().empty()) in_.FailExpecting("an operation");
      op.name = WithDialect(in_.Word());
      Pretty(op);
    }
    op.location = ScanLocation(in_);
    return op;
  }

  void Generic(OpNode& op) {
    in_.Expect("(");
    in_.List(")", [&] { op.operands.push_back(Operand()); });
    if (in_.Try("<")) {
      ScanDictionary(in_, op.attributes);
      in_.Expect(">");
    }
    if (in_.Try("(")) in_.List(")", [&] { op.regions.push_back(Region()); });
    ScanDictionary(in_, op.attributes);
    Signature(op);
  }

  // With no arrow, the results have the last types of the list.
  void Signature(OpNode& op) {
    in_.Expect(":");
    op.result_types = ScanTypes(in_);
    if (in_.Try("->")) {
      op.result_types = ScanTypes(in_);
    } else if (const size_t count = CountResults(op);
               count < op.result_types.size()) {
      op.result_types.erase(op.result_types.begin(),
                            op.result_types.end() - static_cast<int>(count));
    }
  }

  void Pretty(OpNode& op) {
    if (op.name == "builtin.module") return Module(op);
    if (op.name == "func.func") return Function(op);
    if (op.name == "stablehlo.reduce") return Reduce(op);
    if (op.name == "stablehlo.slice") return Slice(op);
    if (op.name == "stablehlo.while") return While(op);
    Clauses(op);
  }

  // The pretty form of most ops: operands, `key = value`, bare values and a
  // dictionary, in any order and perhaps in parentheses, then the types.
  void Clauses(OpNode& op) {
    int position = 0;
    while (!in_.At(":")) {
      const bool continues = in_.Try(",");
      if (in_.Try("(") || in_.Try(")") || in_.Try("=")) {
        if (in_.At("%")) op.operands.push_back(Operand());
      } else if (in_.At("{")) {
        ScanDictionary(in_, op.attributes);
      } else if (!continues && AtEndOfUntypedOp(op)) {
        return;
      } else if (in_.At("%")) {
        op.operands.push_back(Operand());
      } else if (in_.AtKey()) {
        const absl::string_view key = in_.Word();
        in_.Expect("=");
        op.attributes.Add(GenericName(op.name, key), ScanAttribute(in_));
      } else {
        AttributeNode value = ScanAttribute(in_);
        // A constant has the type of its value.
        if (!op.results.empty()) op.result_types = value.types;
        op.attributes.Add(GenericName(op.name, absl::StrCat(position++)),
                          std::move(value));
        if (!op.result_types.empty()) return;
      }
    }
    Signature(op);
  }

  // Only an op with no results may lack types, and it then ends with its line.
  bool AtEndOfUntypedOp(const OpNode& op) {
    if (!in_.AtEnd() && !in_.At("}") && in_.PeekWord() != "loc") {
      return op.results.empty() && in_.AtLineStart();
    }
    if (!op.results.empty()) in_.FailExpecting("':' and the types");
    return true;
  }

  void Module(OpNode& op) {
    if (in_.Try("@")) in_.WordOrQuoted();
    if (in_.TryWord("attributes")) ScanDictionary(in_, op.attributes);
    op.regions.push_back(Region());
  }

  void Function(OpNode& op) {
    if (!in_.At("@")) op.attributes.Add("sym_visibility", ScanAttribute(in_));
    in_.Expect("@");
    op.attributes.Add("sym_name", {AttributeNode::kText, in_.WordOrQuoted()});
    std::vector<ArgumentNode> arguments = Arguments();
    FunctionResults(op);
    if (in_.TryWord("attributes")) ScanDictionary(in_, op.attributes);
    op.regions.push_back(Region(std::move(arguments)));
  }

  void FunctionResults(OpNode& op) {
    AttributeNode type{AttributeNode::kFunctionType};
    AttributeNode attributes{AttributeNode::kList};
    const bool has_results = in_.Try("->");
    if (has_results && in_.Try("(")) {
      in_.List(")", [&] {
        type.types.push_back(ScanType(in_));
        attributes.items.push_back({AttributeNode::kDictionary});
        ScanDictionary(in_, attributes.items.back());
      });
    } else if (has_results) {
      type.types.push_back(ScanType(in_));
    }
    op.attributes.Add("function_type", std::move(type));
    op.attributes.Add("res_attrs", std::move(attributes));
  }

  // %x [start:limit:stride, ...]
  void Slice(OpNode& op) {
    op.operands.push_back(Operand());
    AttributeNode starts{AttributeNode::kList};
    AttributeNode limits{AttributeNode::kList};
    AttributeNode strides{AttributeNode::kList};
    in_.Expect("[");
    in_.List("]", [&] {
      starts.items.push_back(ScanAttribute(in_));
      in_.Expect(":");
      limits.items.push_back(ScanAttribute(in_));
      strides.items.push_back(in_.Try(":")
                                  ? ScanAttribute(in_)
                                  : AttributeNode{AttributeNode::kText, "1"});
    });
    op.attributes.Add("start_indices", std::move(starts));
    op.attributes.Add("limit_indices", std::move(limits));
    op.attributes.Add("strides", std::move(strides));
    Clauses(op);
  }

  // (%x init: %a), ... [applies op] across dimensions = [...] : types [reducer]
  void Reduce(OpNode& op) {
    std::vector<OperandNode> initial_values;
    do {
      in_.Expect("(");
      op.operands.push_back(Operand());
      in_.ExpectWord("init");
      in_.Expect(":");
      initial_values.push_back(Operand());
      in_.Expect(")");
    } while (in_.Try(","));
    op.operands.insert(op.operands.end(), initial_values.begin(),
                       initial_values.end());
    const absl::string_view applied = in_.TryWord("applies") ? in_.Word() : "";
    in_.ExpectWord("across");
    in_.ExpectWord("dimensions");
    in_.Expect("=");
    op.attributes.Add("dimensions", ScanAttribute(in_));
    ScanDictionary(in_, op.attributes);
    in_.Expect(":");
    const std::vector<TypeText> operand_types = ScanTypes(in_);
    in_.Expect("->");
    op.result_types = ScanTypes(in_);
    if (applied.empty()) return op.regions.push_back(Reducer());
    if (operand_types.size() != 2) {
      return in_.Fail("a reduce with 'applies' must list two operand types");
    }
    op.regions.push_back(Application(op, applied, operand_types[1]));
  }

  // It pairs the arguments by operand, but a block has all accumulators first.
  RegionNode Reducer() {
    std::vector<ArgumentNode> accumulators;
    std::vector<ArgumentNode> elements;
    in_.ExpectWord("reducer");
    while (in_.Try("(")) {
      accumulators.push_back(Argument());
      in_.Expect(",");
      elements.push_back(Argument());
      in_.Expect(")");
    }
    accumulators.insert(accumulators.end(), elements.begin(), elements.end());
    return Region(std::move(accumulators));
  }

  // The region that `applies name` stands for. No text can spell its values.
  static RegionNode Application(const OpNode& reduce, absl::string_view name,
                                TypeText scalar) {
    RegionNode region{{{"(a)", scalar}, {"(b)", scalar}}};
    region.ops.push_back({.name = std::string(name),
                          .line = reduce.line,
                          .results = {{"(c)"}},
                          .operands = {{"(a)"}, {"(b)"}},
                          .result_types = {scalar}});
    region.ops.push_back({.name = "stablehlo.return",
                          .line = reduce.line,
                          .operands = {{"(c)"}}});
    return region;
  }

  // (%argument = %initial, ...) : types cond {...} do {...}
  void While(OpNode& op) {
    std::vector<ArgumentNode> arguments;
    in_.Expect("(");
    in_.List(")", [&] {
      arguments.push_back({ValueName()});
      in_.Expect("=");
      op.operands.push_back(Operand());
    });
    if (in_.Try(":")) op.result_types = ScanTypes(in_);
    if (op.result_types.size() != arguments.size()) {
      return in_.Fail("a while must list one type for each operand");
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i].type = op.result_types[i];
    }
    if (in_.TryWord("attributes")) ScanDictionary(in_, op.attributes);
    in_.ExpectWord("cond");
    op.regions.push_back(Region(arguments));
    in_.ExpectWord("do");
    op.regions.push_back(Region(arguments));
  }

  Scanner in_;
  absl::flat_hash_map<std::string, absl::string_view> resources_;
};

}  // namespace

absl::StatusOr<FileNode> ParseSyntax(absl::string_view text,
                                     absl::string_view file, int first_line) {
  return Parser(absl::StripPrefix(text, "\xEF\xBB\xBF"), file, first_line)
      .File();
}

}  // namespace graft::stablehlo
