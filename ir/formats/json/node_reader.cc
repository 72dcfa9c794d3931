#include "graft/ir/formats/json/node_reader.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/formats/common/attribute_reader.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/formats/json/arguments.h"
#include "graft/ir/formats/json/shorthands.h"
#include "graft/ir/formats/json/vocabulary.h"

namespace graft::formats {
namespace {

using Results = absl::StatusOr<std::vector<Value>>;

absl::Span<const Tree> OneOrMany(const Tree& object, absl::string_view key) {
  const Tree* member = object.Find(key);
  return member != nullptr ? member->AsList() : absl::Span<const Tree>();
}

class NodeReader {
 public:
  NodeReader(ModuleReader& module, Scope& scope, const Tree& node)
      : module_(module),
        scope_(scope),
        node_(node),
        no_attrs_{.kind = Tree::kObject, .line = node.line},
        attrs_(node.Find("attrs") ? *node.Find("attrs") : no_attrs_) {}

  absl::Status Read() {
    const absl::Span<const Tree> names = OneOrMany(node_, "name");
    const bool named = !names.empty() && !IsNumberedName(names[0].text);
    location_ = Location(module_.location().file(), node_.line,
                         named ? names[0].text : "");
    scope_.builder().set_location(location_);
    GRAFT_RETURN_IF_ERROR(
        CheckKeys(location_, node_,
                  {"name", "op", "args", "attrs", "type", "regions", "doc"}));
    return scope_.ReadOp(names, [&] { return ReadOp(); });
  }

 private:
  Results ReadOp() {
    GRAFT_ASSIGN_OR_RETURN(const Tree* op,
                           StringMember(location_, node_, "op"));
    const std::string& name = op->text;
    // With regions, a name that is both a shorthand and an op is the op.
    if (node_.Find("regions") && FindOp(name)) return ReadPlainOp(*op);
    if (name == "reduce" || std::count(kReductionShorthands.begin(),
                                       kReductionShorthands.end(), name) != 0) {
      GRAFT_RETURN_IF_ERROR(ReadShorthand(
          name, Opcode::kReduce, ReductionAttributes(name == "reduce")));
      return CreateReduction(scope_, name, op_);
    }
    if (name == kMatMulShorthand) {
      GRAFT_RETURN_IF_ERROR(ReadShorthand(name, Opcode::kDotGeneral, {}));
      return CreateMatMul(scope_, op_);
    }
    if (const IndexingShorthand* shorthand = FindIndexingShorthand(name)) {
      GRAFT_RETURN_IF_ERROR(
          ReadShorthand(name, shorthand->opcode, shorthand->attributes));
      return CreateIndexing(scope_, *shorthand, op_);
    }
    return ReadPlainOp(*op);
  }

  Results ReadPlainOp(const Tree& name) {
    GRAFT_ASSIGN_OR_RETURN(const OpInfo* info,
                           ReadOpName(location_, name, AllShorthands()));
    if (info->Has(kTerminator)) {
      return Fault(location_, name, "a graph returns its 'outputs'");
    }
    op_.opcode = info->opcode;
    const Tree* value = attrs_.Find("value");
    const bool fills =
        op_.opcode == Opcode::kConstant && value != nullptr && value->is_leaf();
    const bool needs_sizes =
        fills || (info->Has(kNeedsType) && !info->Has(kElementwise));
    GRAFT_RETURN_IF_ERROR(ReadTypes(/*open=*/!needs_sizes));
    if (fills && op_.types.size() == 1 && !op_.types[0].shape.is_scalar()) {
      return ReadFilledConstant(*info);
    }
    return ReadTableOp(*info);
  }

  Results ReadTableOp(const OpInfo& info) {
    std::vector<absl::string_view> other_keys;
    if (info.Has(kLoop)) other_keys = {kLoopDimensions};
    GRAFT_ASSIGN_OR_RETURN(
        op_.attributes,
        ReadAttributes(scope_, attrs_, NodeAttributes(info),
                       op_.types.empty() ? nullptr : &op_.types.front(),
                       std::move(other_keys)));
    if (op_.opcode == Opcode::kCall) {
      GRAFT_RETURN_IF_ERROR(
          module_.ReadFunction(location_, op_.attributes.GetString("callee"))
              .status());
    }
    GRAFT_RETURN_IF_ERROR(ReadOperands());
    if (info.Has(kLoop)) GRAFT_RETURN_IF_ERROR(ReadDimensions(info));
    GRAFT_ASSIGN_OR_RETURN(const auto regions,
                           ListMember(location_, node_, "regions"));
    const bool has_combiner =
        regions.size() > 1 || op_.attributes.Has("combiner");
    for (const Tree& region : regions) {
      GRAFT_RETURN_IF_ERROR(module_.Nest(
          location_, [&] { return ReadRegion(region, has_combiner); }));
    }
    AddNamedCombiner(scope_.builder(), op_);
    return CreateWithBroadcasts(scope_, std::move(op_));
  }

  // Fills `op_` in. The arguments are like the first operands of `opcode`.
  absl::Status ReadShorthand(absl::string_view name, Opcode opcode,
                             absl::Span<const AttributeSpec> attributes) {
    if (const Tree* regions = node_.Find("regions")) {
      return Fault(location_, *regions, name, " takes no regions");
    }
    op_.opcode = opcode;
    GRAFT_RETURN_IF_ERROR(ReadTypes(/*open=*/true));
    GRAFT_ASSIGN_OR_RETURN(op_.attributes,
                           ReadAttributes(scope_, attrs_, attributes));
    return ReadOperands();
  }

  // A scalar constant and a broadcast, so that the sizes may be symbols.
  Results ReadFilledConstant(const OpInfo& info) {
    const Type type = op_.types.front();
    op_.types = {Type::Scalar(type.element)};
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Value> scalar, ReadTableOp(info));
    return std::vector<Value>{scope_.builder().Full(type, scalar.front())};
  }

  absl::Status ReadTypes(bool open) {
    for (const Tree& type : OneOrMany(node_, "type")) {
      GRAFT_ASSIGN_OR_RETURN(op_.types.emplace_back(),
                             scope_.ReadType(type, open));
    }
    return absl::OkStatus();
  }

  absl::Status ReadOperands() {
    GRAFT_ASSIGN_OR_RETURN(const auto args,
                           ListMember(location_, node_, "args"));
    GRAFT_ASSIGN_OR_RETURN(op_.operands, ReadArguments(scope_, args, op_));
    return absl::OkStatus();
  }

  absl::Status ReadDimensions(const OpInfo& info) {
    GRAFT_ASSIGN_OR_RETURN(const auto trees,
                           ListMember(location_, attrs_, kLoopDimensions));
    std::vector<LoopDim> dims;
    std::vector<std::string> tags;
    for (const Tree& tree : trees) {
      GRAFT_ASSIGN_OR_RETURN(
          const Attributes parts,
          ReadAttributes(scope_, tree, DimensionAttributes(info)));
      LoopDim& dim = dims.emplace_back();
      GRAFT_ASSIGN_OR_RETURN(dim.variable,
                             scope_.DeclareVariable(*tree.Find("variable"),
                                                    parts.GetIndex("lower"),
                                                    parts.GetIndex("upper")));
      if (parts.Has("step")) dim.step = parts.GetIndex("step");
      if (parts.GetString("iterator") == "reduction") {
        dim.iterator = Iterator::kReduction;
      }
      if (parts.Has("tag")) {
        tags.resize(trees.size(), "serial");
        tags[dims.size() - 1] = parts.GetString("tag");
      }
    }
    const Attributes attributes = LoopAttributes(info.opcode, dims);
    for (const Attributes::Entry& entry : attributes.entries()) {
      op_.attributes.Set(entry.first, entry.second);
    }
    op_.attributes.Set("tags", std::move(tags));
    return absl::OkStatus();
  }

  // An input is {"name": ..., "type": ...}, or a name if `types` has its type.
  absl::Status ReadRegionInputs(const Tree& region, std::vector<Tree>& names,
                                std::vector<Type>& types) {
    GRAFT_ASSIGN_OR_RETURN(const auto inputs,
                           ListMember(location_, region, "inputs"));
    const size_t expected = types.size();
    types.resize(inputs.size());
    for (const Tree& input : inputs) {
      if (input.is_leaf()) {
        if (inputs.size() != expected) {
          return Fault(location_, input, "this region takes ", expected,
                       " input(s), not ", inputs.size());
        }
        names.push_back(input);
        continue;
      }
      GRAFT_RETURN_IF_ERROR(
          CheckKeys(location_, input, {"name", "type", "doc"}));
      GRAFT_ASSIGN_OR_RETURN(const Tree* name,
                             StringMember(location_, input, "name"));
      GRAFT_ASSIGN_OR_RETURN(const Tree* type,
                             StringMember(location_, input, "type"));
      GRAFT_ASSIGN_OR_RETURN(types[names.size()], scope_.ReadType(*type));
      names.push_back(*name);
    }
    return absl::OkStatus();
  }

  Results ReadRegionBody(const Tree& region) {
    GRAFT_RETURN_IF_ERROR(ReadNodes(module_, scope_, region));
    scope_.builder().set_location(location_);
    GRAFT_ASSIGN_OR_RETURN(const auto names,
                           ListMember(location_, region, "outputs"));
    std::vector<Value> outputs;
    for (const Tree& name : names) {
      GRAFT_ASSIGN_OR_RETURN(outputs.emplace_back(), scope_.ReadValue(name));
    }
    return outputs;
  }

  absl::Status ReadRegion(const Tree& region, bool has_combiner) {
    GRAFT_RETURN_IF_ERROR(
        CheckKeys(location_, region, {"inputs", "nodes", "outputs", "doc"}));
    std::vector<Tree> names;
    std::vector<Type> types = NextRegionTypes(op_, has_combiner);
    GRAFT_RETURN_IF_ERROR(ReadRegionInputs(region, names, types));
    GRAFT_ASSIGN_OR_RETURN(op_.regions.emplace_back(),
                           scope_.ReadRegion(names, types, [&] {
                             return ReadRegionBody(region);
                           }));
    return absl::OkStatus();
  }

  ModuleReader& module_;
  Scope& scope_;
  const Tree& node_;
  const Tree no_attrs_;
  const Tree& attrs_;
  Location location_;
  OpSpec op_{};
};

}  // namespace

absl::Status ReadNodes(ModuleReader& module, Scope& scope, const Tree& graph) {
  GRAFT_ASSIGN_OR_RETURN(const auto nodes,
                         ListMember(scope.location(), graph, "nodes"));
  for (const Tree& node : nodes) {
    GRAFT_RETURN_IF_ERROR(NodeReader(module, scope, node).Read());
  }
  return absl::OkStatus();
}

}  // namespace graft::formats
