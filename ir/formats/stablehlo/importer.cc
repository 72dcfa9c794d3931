#include "graft/ir/formats/stablehlo/importer.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/ir/formats/stablehlo/conversions.h"
#include "graft/ir/formats/stablehlo/origin.h"
#include "graft/ir/formats/stablehlo/survey.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"

namespace graft::stablehlo {
namespace {

// Names the inputs, or the outputs, of one function.
class PortNames {
 public:
  explicit PortNames(absl::string_view stem) : stem_(stem) {}

  // `wanted`, or the stem and the position if that is empty; a repeat is
  // numbered.
  std::string Next(absl::string_view wanted) {
    const std::string base = wanted.empty() ? absl::StrCat(stem_, taken_.size())
                                            : std::string(wanted);
    std::string name = base;
    while (!taken_.try_emplace(name, 0).second) {
      name = absl::StrCat(base, "_", ++taken_[base]);
    }
    return name;
  }

 private:
  absl::string_view stem_;
  absl::flat_hash_map<std::string, int> taken_;  // With the repeats of each.
};

absl::Status CheckDeclaredTypes(absl::Span<const Value> values,
                                absl::Span<const TypeText> types) {
  if (values.size() != types.size()) {
    return Invalid("there are ", values.size(), " results, but ", types.size(),
                   " result types");
  }
  for (size_t i = 0; i < values.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(const TensorType type, ReadTensorType(types[i]));
    if (!type.Admits(values[i].type())) {
      return Invalid("the result is declared as ", types[i], ", but is ",
                     values[i].type().ToString());
    }
  }
  return absl::OkStatus();
}

// Errors are kept in the builder, which adds the current location to them.
class FunctionImporter {
 public:
  FunctionImporter(const FileNode& tree, absl::string_view file,
                   Function& function)
      : tree_(tree), file_(file), b_(function) {}

  // Only the entry point's arguments have the user's names as locations.
  absl::Status Run(const OpNode& node, bool is_entry) {
    MoveTo(node);
    const RegionNode& body = node.regions[0];
    std::vector<Value> inputs;
    PortNames names("arg");
    for (const ArgumentNode& argument : body.arguments) {
      const absl::StatusOr<Type> type = InputType(argument.type, inputs.size());
      if (!Check(type.status())) return b_.status();
      const LocationText location = is_entry ? argument.location : "";
      inputs.push_back(
          b_.Input(names.Next(OriginOf(location, tree_).name), *type));
    }
    const std::vector<Value> outputs = ImportBlock(body, inputs);
    if (b_.ok()) AddOutputs(node, outputs);
    return b_.ok() ? b_.FinishFunction() : b_.status();
  }

 private:
  void MoveTo(const OpNode& op) {
    b_.set_location(LocationOf(op, tree_, file_));
  }

  bool Check(const absl::Status& status) {
    b_.Fail(status);
    return b_.ok();
  }

  // Each `?` is a new symbol: arg1_0 for the first axis of the second input.
  absl::StatusOr<Type> InputType(TypeText text, size_t position) {
    GRAFT_ASSIGN_OR_RETURN(const TensorType type, ReadTensorType(text));
    const auto new_name = [&](const absl::AlphaNum& part) {
      return b_.function().NewName(absl::StrCat("arg", position, "_", part));
    };
    if (!type.is_ranked) {
      return Type{type.element, Shape::Unranked(new_name("shape"))};
    }
    std::vector<Index> dims;
    dims.reserve(type.dims.size());
    for (const int64_t size : type.dims) {
      dims.push_back(size == kDynamic ? Index::Symbol(new_name(dims.size()))
                                      : size);
    }
    return Type::Ranked(type.element, std::move(dims));
  }

  void AddOutputs(const OpNode& node, absl::Span<const Value> outputs) {
    if (const AttributeNode* type = node.attributes.Find("function_type")) {
      Check(CheckDeclaredTypes(outputs, type->types));
    }
    const AttributeNode* attributes = node.attributes.Find("res_attrs");
    PortNames names("result");
    for (size_t i = 0; i < outputs.size(); ++i) {
      const absl::string_view wanted =
          attributes && i < attributes->items.size()
              ? attributes->items[i].TextOf("jax.result_info")
              : "";
      b_.Output(names.Next(wanted), outputs[i]);
    }
  }

  // Returns the operands of the block's return.
  std::vector<Value> ImportBlock(const RegionNode& region,
                                 absl::Span<const Value> arguments) {
    if (region.ops.empty() || !IsReturn(region.ops.back())) {
      b_.Fail(Invalid("the body must end with a return"));
    }
    if (!b_.ok()) return {};
    const size_t outer_names = defined_.size();
    for (size_t i = 0; i < arguments.size(); ++i) {
      Define(region.arguments[i].name, arguments.subspan(i, 1));
    }
    for (size_t i = 0; i + 1 < region.ops.size() && b_.ok(); ++i) {
      ImportOp(region.ops[i]);
    }
    MoveTo(region.ops.back());
    std::vector<Value> returned = Operands(region.ops.back());
    for (; defined_.size() > outer_names; defined_.pop_back()) {
      values_.erase(defined_.back());
    }
    return returned;
  }

  std::unique_ptr<Block> ImportRegion(const RegionNode& region) {
    std::vector<Type> types;
    for (const ArgumentNode& argument : region.arguments) {
      const absl::StatusOr<TensorType> type = ReadStaticType(argument.type);
      if (!Check(type.status())) return nullptr;
      types.push_back({type->element, Shape::Static(type->dims)});
    }
    return b_.Region(types, [&](absl::Span<const Value> arguments) {
      return ImportBlock(region, arguments);
    });
  }

  void ImportOp(const OpNode& node) {
    MoveTo(node);
    if (IsReturn(node)) return b_.Fail(Invalid("a return must end its block"));
    SourceOp op{node, Operands(node)};
    for (const RegionNode& region : node.regions) {
      op.regions.push_back(ImportRegion(region));
    }
    if (!b_.ok()) return;
    const absl::StatusOr<std::vector<Value>> results =
        FindConversion(node)(op, b_);
    if (!b_.ok()) return;
    const absl::Status status =
        results.ok() ? CheckDeclaredTypes(*results, node.result_types)
                     : results.status();
    if (Check(WithContext(status, KindOf(node)))) DefineResults(node, *results);
  }

  std::vector<Value> Operands(const OpNode& node) {
    std::vector<Value> operands;
    for (const OperandNode& operand : node.operands) {
      const auto found = values_.find(operand.name);
      if (found == values_.end()) {
        b_.Fail(Invalid("%", operand.name, " is not defined"));
      } else if (operand.position >= std::ssize(found->second)) {
        b_.Fail(
            Invalid("%", operand.name, " has no result #", operand.position));
      } else {
        operands.push_back(found->second[operand.position]);
      }
    }
    return operands;
  }

  void DefineResults(const OpNode& node, absl::Span<const Value> results) {
    for (const ResultGroup& group : node.results) {
      if (group.count > std::ssize(results)) {
        return b_.Fail(Invalid("%", group.name, " names too many results"));
      }
      Define(group.name, results.first(group.count));
      results.remove_prefix(group.count);
    }
  }

  void Define(absl::string_view name, absl::Span<const Value> values) {
    if (!values_.try_emplace(name, values.begin(), values.end()).second) {
      return b_.Fail(Invalid("%", name, " is defined twice"));
    }
    defined_.push_back(name);
  }

  const FileNode& tree_;
  absl::string_view file_;
  Builder b_;
  absl::flat_hash_map<absl::string_view, std::vector<Value>> values_;
  std::vector<absl::string_view> defined_;  // The keys of values_, in order.
};

}  // namespace

absl::StatusOr<Module> Import(const FileNode& tree, absl::string_view file) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<const OpNode*> nodes,
                         SurveyFunctions(tree, file));
  Module module;
  const auto add_function = [&](const OpNode& node) -> Function& {
    return module.AddFunction(std::string(node.attributes.TextOf("sym_name")));
  };
  Function& entry = add_function(*nodes.back());
  for (const OpNode* node : nodes) {
    const bool is_entry = node == nodes.back();
    FunctionImporter importer(tree, file,
                              is_entry ? entry : add_function(*node));
    GRAFT_RETURN_IF_ERROR(importer.Run(*node, is_entry));
  }
  GRAFT_RETURN_IF_ERROR(Verify(module));
  return module;
}

}  // namespace graft::stablehlo
