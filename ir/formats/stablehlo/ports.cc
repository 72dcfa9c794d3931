#include "graft/ir/formats/stablehlo/ports.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/formats/stablehlo/origin.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/status.h"
#include "graft/ir/type_parser.h"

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

absl::string_view ConstantName(const ArgumentNode& argument) {
  return argument.attributes.TextOf("jax.global_constant");
}

Type InputType(const TensorType& type, const LateNames& names,
               Function& function) {
  const auto new_name = [&](const absl::AlphaNum& part) {
    const std::string name =
        absl::StrCat("arg", function.inputs().size(), "_", part);
    const auto late = names.symbols.find(name);
    return function.NewName(late == names.symbols.end() ? name : late->second);
  };
  if (!type.is_ranked)
    return {type.element, Shape::Unranked(new_name("shape"))};
  std::vector<Index> dims;
  dims.reserve(type.dims.size());
  for (const int64_t size : type.dims) {
    dims.push_back(size == kDynamic ? Index::Symbol(new_name(dims.size()))
                                    : size);
  }
  return Type::Ranked(type.element, std::move(dims));
}

}  // namespace

void LateNames::Learn(const OpNode& callee, absl::Span<const Value> arguments,
                      const FileNode& tree, SizeArithmetic& sizes) {
  const std::vector<ArgumentNode>& parameters = callee.regions[0].arguments;
  if (parameters.size() != arguments.size()) return;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value value = arguments[i];
    const absl::string_view variable = ConstantName(parameters[i]);
    if (IsIdentifier(variable) && value.rank() == 0) {
      const auto size = sizes.Find(value);
      if (const Atom* atom = size ? size->front().AsAtom() : nullptr;
          atom != nullptr && atom->kind == Atom::kSymbol) {
        symbols.emplace(atom->name, variable);
      }
    } else if (value.op() == nullptr) {
      const std::string name = OriginOf(parameters[i].location, tree).name;
      if (!name.empty()) inputs.emplace(value.position(), name);
    }
  }
}

bool HasPlatformIndex(const OpNode& function) {
  const std::vector<ArgumentNode>& arguments = function.regions[0].arguments;
  return !arguments.empty() && ConstantName(arguments[0]) == "_platform_index";
}

std::vector<Value> AddInputs(const OpNode& entry, const FileNode& tree,
                             const LateNames& names, Builder& b) {
  std::vector<Value> values;
  PortNames unique("arg");
  for (const ArgumentNode& argument : entry.regions[0].arguments) {
    for (const TypeText text : LeavesOf(argument.type)) {
      const absl::StatusOr<TensorType> type = ReadTensorType(text);
      b.Fail(type.status());
      if (!b.ok()) return {};
      if (values.empty() && HasPlatformIndex(entry)) {
        values.push_back(b.Constant(type->element, 0));
        continue;
      }
      std::string name = OriginOf(argument.location, tree).name;
      const auto late =
          names.inputs.find(static_cast<int>(b.function().inputs().size()));
      if (name.empty() && late != names.inputs.end()) name = late->second;
      values.push_back(
          b.Input(unique.Next(name), InputType(*type, names, b.function())));
    }
  }
  return values;
}

void AddOutputs(absl::Span<const Value> outputs,
                const AttributeNode* attributes, Builder& b) {
  const bool has_names =
      attributes != nullptr && attributes->items.size() == outputs.size();
  PortNames unique("result");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const absl::string_view wanted =
        has_names ? attributes->items[i].TextOf("jax.result_info") : "";
    b.Output(unique.Next(wanted), outputs[i]);
  }
}

}  // namespace graft::stablehlo
