#include "graft/ir/formats/stablehlo/importer.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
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

// A value of the file: a tensor, or the tensors of a tuple.
struct Bundle {
  TypeText type;
  std::vector<Value> leaves;
};

// Checks `values` against the declared types, and groups them as those do.
absl::StatusOr<std::vector<Bundle>> Group(absl::Span<const Value> values,
                                          absl::Span<const TypeText> types) {
  std::vector<Bundle> bundles;
  size_t count = 0;
  for (const TypeText whole : types) {
    bundles.push_back({whole});
    for (const TypeText text : LeavesOf(whole)) {
      if (count++ >= values.size()) continue;
      const Value value = values[count - 1];
      GRAFT_ASSIGN_OR_RETURN(const TensorType type, ReadTensorType(text));
      if (!type.Admits(value.type())) {
        return Invalid("a value is declared as ", text, ", but is ",
                       value.type().ToString());
      }
      bundles.back().leaves.push_back(value);
    }
  }
  if (count == values.size()) return bundles;
  return Invalid("there are ", values.size(), " values, but ", count, " types");
}

bool IsCall(const OpNode& op) { return CalleeOf(op) != nullptr; }

bool IsProjection(const OpNode& op) {
  return op.name == "stablehlo.get_tuple_element";
}

// The names of one function's values.
struct Frame {
  absl::flat_hash_map<absl::string_view, std::vector<Bundle>> values;
  std::vector<absl::string_view> defined;  // The keys of `values`, in order.
};

// Errors are kept in the builder, which adds the current location to them.
class Importer {
 public:
  Importer(const Program& program, Function& function,
           std::vector<Check>* checks)
      : program_(program), b_(function), checks_(checks) {}

  absl::Status Run(const OpNode& entry) {
    MoveTo(entry);
    const std::vector<Value> results = Inline(entry, AddInputs(entry));
    if (!b_.ok()) return b_.status();
    if (compared_.empty()) AddOutputs(entry, results);
    PortNames names("compared");
    for (const Value value : compared_) b_.Output(names.Next(""), value);
    return b_.FinishFunction();
  }

 private:
  using Results = absl::StatusOr<std::vector<Value>>;

  void MoveTo(const OpNode& op) {
    b_.set_location(LocationOf(op, program_.tree, program_.file));
  }

  bool Holds(const absl::Status& status) {
    b_.Fail(status);
    return b_.ok();
  }

  std::vector<Value> AddInputs(const OpNode& entry) {
    std::vector<Value> inputs;
    PortNames names("arg");
    for (const ArgumentNode& argument : entry.regions[0].arguments) {
      const std::string name = OriginOf(argument.location, program_.tree).name;
      for (const TypeText text : LeavesOf(argument.type)) {
        const absl::StatusOr<Type> type = InputType(text, inputs.size());
        if (!Holds(type.status())) return {};
        inputs.push_back(b_.Input(names.Next(name), *type));
      }
    }
    return inputs;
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

  void AddOutputs(const OpNode& entry, absl::Span<const Value> outputs) {
    const AttributeNode* attributes = entry.attributes.Find("res_attrs");
    const bool has_names =
        attributes != nullptr && attributes->items.size() == outputs.size();
    PortNames names("result");
    for (size_t i = 0; i < outputs.size(); ++i) {
      const absl::string_view wanted =
          has_names ? attributes->items[i].TextOf("jax.result_info") : "";
      b_.Output(names.Next(wanted), outputs[i]);
    }
  }

  // Inlining is what lets a callee's shapes follow from its caller's sizes.
  std::vector<Value> Inline(const OpNode& function,
                            absl::Span<const Value> arguments) {
    Frame outer = std::exchange(frame_, {});
    std::vector<Value> results = ImportBlock(function.regions[0], arguments);
    frame_ = std::move(outer);
    const AttributeNode* type = function.attributes.Find("function_type");
    if (type != nullptr && b_.ok()) Holds(Group(results, type->types).status());
    return results;
  }

  // Returns the operands of the block's return.
  std::vector<Value> ImportBlock(const RegionNode& region,
                                 absl::Span<const Value> arguments) {
    if (region.ops.empty() || !IsReturn(region.ops.back())) {
      b_.Fail(Invalid("the body must end with a return"));
    }
    const size_t outer_names = frame_.defined.size();
    if (b_.ok()) DefineArguments(region, arguments);
    for (size_t i = 0; i + 1 < region.ops.size() && b_.ok(); ++i) {
      ImportOp(region.ops[i]);
    }
    if (!b_.ok()) return {};
    MoveTo(region.ops.back());
    std::vector<Value> returned = Operands(region.ops.back());
    for (; frame_.defined.size() > outer_names; frame_.defined.pop_back()) {
      frame_.values.erase(frame_.defined.back());
    }
    return returned;
  }

  // A while's regions take the types of its operands, which know their sizes.
  std::unique_ptr<Block> ImportRegion(const RegionNode& region,
                                      const SourceOp& op) {
    std::vector<Type> types;
    if (op.node.name == "stablehlo.while") {
      types = TypesOf(op.operands);
    } else {
      for (const ArgumentNode& argument : region.arguments) {
        const absl::StatusOr<TensorType> type = ReadStaticType(argument.type);
        if (!Holds(type.status())) return nullptr;
        types.push_back({type->element, Shape::Static(type->dims)});
      }
    }
    return b_.Region(types, [&](absl::Span<const Value> arguments) {
      return ImportBlock(region, arguments);
    });
  }

  void ImportOp(const OpNode& node) {
    MoveTo(node);
    if (IsReturn(node)) return b_.Fail(Invalid("a return must end its block"));
    SourceOp op{node, Operands(node)};
    if (!b_.ok()) return;
    const Location location = b_.location();
    const Results results = Convert(op);
    if (!b_.ok()) return;
    b_.set_location(location);
    const absl::StatusOr<std::vector<Bundle>> bundles =
        !results.ok()   ? results.status()
        : IsCheck(node) ? std::vector<Bundle>()
                        : Group(*results, node.result_types);
    if (Holds(WithContext(bundles.status(), KindOf(node)))) {
      DefineResults(node, *bundles);
    }
  }

  Results Convert(SourceOp& op) {
    const OpNode& node = op.node;
    if (IsCall(node)) {
      return Inline(*program_.Find(CalleeOf(node)->text), op.operands);
    }
    if (IsProjection(node)) return Project(node);
    if (IsCheck(node)) return AddCheck(op);
    const Location location = b_.location();
    for (const RegionNode& region : node.regions) {
      op.regions.push_back(ImportRegion(region, op));
      b_.set_location(location);
    }
    if (!b_.ok()) return b_.status();
    return FindConversion(node)(op, b_);
  }

  Results Project(const OpNode& node) {
    if (node.operands.size() != 1) return Invalid("expected one operand");
    const Bundle& tuple = *Find(node.operands[0]);
    const std::optional<std::vector<TypeText>> members = MembersOf(tuple.type);
    if (!members) return Invalid("expected a tuple, not ", tuple.type);
    const AttributeNode* index = node.attributes.Find("index");
    if (index != nullptr && index->items.size() == 1) index = &index->items[0];
    size_t position = 0;
    if (index == nullptr || !absl::SimpleAtoi(index->text, &position) ||
        position >= members->size()) {
      return Invalid("the index must be below ", members->size());
    }
    GRAFT_ASSIGN_OR_RETURN(const auto parts, Group(tuple.leaves, *members));
    return parts[position].leaves;
  }

  Results AddCheck(SourceOp& op) {
    if (checks_ == nullptr) return std::vector<Value>();
    if (&b_.block() != &b_.function().body()) {
      return Invalid("a check must be outside loops and branches");
    }
    if (op.node.attributes.Find("value") != nullptr) {
      SourceOp constant{op.node};
      GRAFT_ASSIGN_OR_RETURN(
          const std::vector<Value> expected,
          FindConversion({.name = "stablehlo.constant"})(constant, b_));
      op.operands.push_back(expected[0]);
    }
    if (op.operands.size() != 2) return Invalid("expected two tensors");
    GRAFT_ASSIGN_OR_RETURN(checks_->emplace_back(), ReadCheck(op.node));
    checks_->back().location = b_.location();
    compared_.insert(compared_.end(), op.operands.begin(), op.operands.end());
    return std::vector<Value>();
  }

  // Null on an error.
  const Bundle* Find(const OperandNode& operand) {
    const auto found = frame_.values.find(operand.name);
    if (found == frame_.values.end()) {
      b_.Fail(Invalid("%", operand.name, " is not defined"));
    } else if (operand.position >= std::ssize(found->second)) {
      b_.Fail(Invalid("%", operand.name, " has no result #", operand.position));
    } else {
      return &found->second[operand.position];
    }
    return nullptr;
  }

  std::vector<Value> Operands(const OpNode& node) {
    std::vector<Value> values;
    for (const OperandNode& operand : node.operands) {
      if (const Bundle* one = Find(operand)) {
        values.insert(values.end(), one->leaves.begin(), one->leaves.end());
      }
    }
    return values;
  }

  void DefineArguments(const RegionNode& region,
                       absl::Span<const Value> values) {
    std::vector<TypeText> types;
    types.reserve(region.arguments.size());
    for (const ArgumentNode& one : region.arguments) types.push_back(one.type);
    const absl::StatusOr<std::vector<Bundle>> bundles = Group(values, types);
    if (!Holds(WithContext(bundles.status(), "the arguments"))) return;
    for (size_t i = 0; i < types.size(); ++i) {
      Define(region.arguments[i].name, {(*bundles)[i]});
    }
  }

  void DefineResults(const OpNode& node, absl::Span<const Bundle> results) {
    for (const ResultGroup& group : node.results) {
      if (group.count > std::ssize(results)) {
        return b_.Fail(Invalid("%", group.name, " names too many results"));
      }
      Define(group.name, results.first(group.count));
      results.remove_prefix(group.count);
    }
  }

  void Define(absl::string_view name, absl::Span<const Bundle> values) {
    if (!frame_.values.try_emplace(name, values.begin(), values.end()).second) {
      return b_.Fail(Invalid("%", name, " is defined twice"));
    }
    frame_.defined.push_back(name);
  }

  const Program& program_;
  Builder b_;
  std::vector<Check>* checks_;
  std::vector<Value> compared_;
  Frame frame_;
};

}  // namespace

bool CanImport(const OpNode& op) {
  return IsReturn(op) || IsCall(op) || IsProjection(op) || IsCheck(op) ||
         FindConversion(op) != nullptr;
}

absl::StatusOr<Module> Import(const Program& program, const OpNode& entry,
                              std::vector<Check>* checks) {
  GRAFT_RETURN_IF_ERROR(Survey(program, entry));
  Module module;
  Function& function =
      module.AddFunction(std::string(entry.attributes.TextOf("sym_name")));
  GRAFT_RETURN_IF_ERROR(Importer(program, function, checks).Run(entry));
  GRAFT_RETURN_IF_ERROR(Verify(module));
  return module;
}

}  // namespace graft::stablehlo
