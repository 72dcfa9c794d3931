#include "graft/ir/formats/stablehlo/importer.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "graft/ir/builder.h"
#include "graft/ir/formats/stablehlo/attribute_values.h"
#include "graft/ir/formats/stablehlo/conversions.h"
#include "graft/ir/formats/stablehlo/dynamic_ops.h"
#include "graft/ir/formats/stablehlo/origin.h"
#include "graft/ir/formats/stablehlo/ports.h"
#include "graft/ir/formats/stablehlo/survey.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/ir/type_parser.h"
#include "graft/ir/verifier.h"

namespace graft::stablehlo {
namespace {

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

absl::Status SeparateShapeOperands(SourceOp& op) {
  const AttributeNode* list =
      op.node.attributes.Find("indices_of_shape_operands");
  if (list == nullptr) return absl::OkStatus();
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> positions, ReadInts(*list));
  const std::vector<Value> all = std::exchange(op.operands, {});
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    const bool is_shape = std::count(positions.begin(), positions.end(), i) > 0;
    (is_shape ? op.result_shapes : op.operands).push_back(all[i]);
  }
  return absl::OkStatus();
}

// The names of one function's values.
struct Frame {
  absl::flat_hash_map<absl::string_view, std::vector<Bundle>> values;
  std::vector<absl::string_view> defined;  // The keys of `values`, in order.
};

// What one import of a program keeps for the next.
struct Memory {
  LateNames names;
  absl::flat_hash_map<const OpNode*, Tensor> constants;
};

// Errors are kept in the builder, which adds the current location to them.
class Importer {
 public:
  Importer(const Program& program, Memory& memory, Function& function,
           std::vector<Check>* checks)
      : program_(program), memory_(memory), b_(function), checks_(checks) {}

  absl::Status Run(const OpNode& entry) {
    MoveTo(entry);
    has_platforms_ = HasPlatformIndex(entry);
    const std::vector<Value> results =
        Inline(entry, AddInputs(entry, program_.tree, memory_.names, b_));
    if (!b_.ok()) return b_.status();
    MoveTo(entry);
    for (const SizeArithmetic::SizeArgument& size : sizes_.size_arguments()) {
      if (IsIdentifier(size.input.name())) {
        memory_.names.symbols.emplace(size.symbol.ToString(),
                                      size.input.name());
      }
      CheckSizeArgument(size, b_);
    }
    if (compared_.empty()) {
      AddOutputs(results, entry.attributes.Find("res_attrs"), b_);
    }
    AddOutputs(compared_, nullptr, b_);
    return b_.FinishFunction();
  }

 private:
  void MoveTo(const OpNode& op) {
    const Location own = LocationOf(op, program_.tree, program_.file);
    // JAX gives no line of Python to the ops of its own functions.
    b_.set_location(own.node().empty()
                        ? Location(own.file(), own.line(), call_.node())
                        : own);
  }

  bool Holds(const absl::Status& status) {
    b_.Fail(status);
    return b_.ok();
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

  std::vector<Type> ArgumentTypes(const RegionNode& region) {
    std::vector<Type> types;
    for (const ArgumentNode& argument : region.arguments) {
      const absl::StatusOr<TensorType> type = ReadStaticType(argument.type);
      if (!Holds(type.status())) return {};
      types.push_back(type->ToType());
    }
    return types;
  }

  // A while's regions take the types of its operands, which know their sizes.
  void ImportRegions(SourceOp& op) {
    const Location location = b_.location();
    for (const RegionNode& region : op.node.regions) {
      op.regions.push_back(b_.Region(op.node.name == "stablehlo.while"
                                         ? TypesOf(op.operands)
                                         : ArgumentTypes(region),
                                     [&](absl::Span<const Value> arguments) {
                                       return ImportBlock(region, arguments);
                                     }));
      b_.set_location(location);
    }
    if (const AttributeNode* name = ComputationOf(op.node)) {
      const OpNode& function = *program_.Find(name->text);
      op.regions.push_back(b_.Region(ArgumentTypes(function.regions[0]),
                                     [&](absl::Span<const Value> arguments) {
                                       return Inline(function, arguments);
                                     }));
      b_.set_location(location);
    }
  }

  void ImportOp(const OpNode& node) {
    MoveTo(node);
    if (IsReturn(node)) return b_.Fail(Invalid("a return must end its block"));
    SourceOp op{node, Operands(node), {}, &sizes_};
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
      const Location outer = std::exchange(call_, b_.location());
      Results results = Call(op);
      call_ = outer;
      return results;
    }
    if (IsProjection(node)) return Project(node);
    if (IsCheck(node)) return AddCheck(op);
    if (node.name == "stablehlo.constant") return Constant(op);
    if (const RegionNode* branch = BranchOfPlatform(op)) {
      return ImportBlock(*branch, {});
    }
    const Conversion conversion = FindConversion(node);
    if (conversion == nullptr) return Invalid("Graft does not support it");
    GRAFT_RETURN_IF_ERROR(SeparateShapeOperands(op));
    ImportRegions(op);
    if (!b_.ok()) return b_.status();
    Results results = conversion(op, b_);
    if (results.ok() && !op.regions.empty())
      return Invalid("it takes no regions");
    return results;
  }

  // Inputs take their sizes as the program spells them, so that equal shapes
  // look equal, as fusion needs.
  Results Call(SourceOp& op) {
    const absl::string_view name = CalleeOf(op.node)->text;
    const OpNode& callee = *program_.Find(name);
    if (name == "_wrapped_jax_export_main" &&
        !std::exchange(unwrapped_, true)) {
      memory_.names.Learn(callee, op.operands, program_.tree, sizes_);
      for (Value& operand : op.operands) {
        operand = Reshape(
            operand, operand.shape().Substitute(sizes_.facts().spellings()));
      }
    }
    return Inline(callee, op.operands);
  }

  // However often it is inlined, a constant is read once.
  Results Constant(SourceOp& op) {
    const auto read = memory_.constants.find(&op.node);
    if (read != memory_.constants.end()) {
      return std::vector{b_.Constant(read->second)};
    }
    Results results = ConvertConstant(op, b_);
    if (const Op* constant = results.ok()
                                 ? results->front().DefinedBy(Opcode::kConstant)
                                 : nullptr) {
      memory_.constants[&op.node] = constant->attributes().GetTensor("value");
    }
    return results;
  }

  // Every platform's calls become Graft's own ops, so the first serves for all.
  const RegionNode* BranchOfPlatform(const SourceOp& op) {
    if (!has_platforms_ || op.node.name != "stablehlo.case" ||
        op.operands.size() != 1 || op.operands[0].rank() != 0) {
      return nullptr;
    }
    const auto index = sizes_.FindIfCertain(op.operands[0]);
    if (!index || !index->front().is_constant()) return nullptr;
    const auto chosen = static_cast<size_t>(index->front().constant());
    return chosen < op.node.regions.size() ? &op.node.regions[chosen] : nullptr;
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
      GRAFT_ASSIGN_OR_RETURN(const std::vector<Value> expected,
                             ConvertConstant(constant, b_));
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
  Memory& memory_;
  Builder b_;
  std::vector<Check>* checks_;
  std::vector<Value> compared_;
  Frame frame_;
  Location call_;  // Of the innermost call that is being inlined.
  SizeArithmetic sizes_;
  bool has_platforms_ = false;
  bool unwrapped_ = false;
};

}  // namespace

bool CanImport(const OpNode& op) {
  return IsReturn(op) || IsCall(op) || IsProjection(op) || IsCheck(op) ||
         FindConversion(op) != nullptr;
}

absl::StatusOr<Module> Import(const Program& program, const OpNode& entry,
                              std::vector<Check>* checks) {
  const Findings findings = Survey(program, entry);
  GRAFT_RETURN_IF_ERROR(findings.fault);
  // What only another platform's branches use does no harm.
  if (!HasPlatformIndex(entry)) GRAFT_RETURN_IF_ERROR(findings.gaps);
  Memory memory;
  const auto attempt = [&]() -> absl::StatusOr<Module> {
    if (checks != nullptr) checks->clear();
    Module module;
    Function& function =
        module.AddFunction(std::string(entry.attributes.TextOf("sym_name")));
    GRAFT_RETURN_IF_ERROR(
        Importer(program, memory, function, checks).Run(entry));
    GRAFT_RETURN_IF_ERROR(Verify(module));
    return module;
  };
  absl::StatusOr<Module> module = attempt();
  if (!module.ok() && !findings.gaps.ok()) return findings.gaps;
  if (!memory.names.empty()) return attempt();
  return module;
}

}  // namespace graft::stablehlo
