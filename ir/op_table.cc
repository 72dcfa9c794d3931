#include "graft/ir/op_table.h"

#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"

namespace graft {
namespace {

// The vocabulary of the rows.
constexpr int kMany = std::numeric_limits<int>::max();
using enum AttributeSpec::Kind;

CountRange Operands(int least, int most = -1) {
  return {least, most < 0 ? least : most};
}
CountRange Regions(int least, int most = -1) { return Operands(least, most); }

AttributeSpec Optional(absl::string_view name, AttributeSpec::Kind kind,
                       absl::string_view choices = "") {
  return {name, kind, false, absl::StrSplit(choices, ' ', absl::SkipEmpty())};
}

AttributeSpec Required(absl::string_view name, AttributeSpec::Kind kind,
                       absl::string_view choices = "") {
  AttributeSpec spec = Optional(name, kind, choices);
  spec.required = true;
  return spec;
}

}  // namespace

absl::Span<const OpInfo> AllOps() {
  static const auto* const table = new std::vector<OpInfo>{
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, types, traits, ...)      \
  {Opcode::k##Name,         mnemonic, #Name, Operands(arity), Regions(0), \
   kElementwise | (traits), types,    {}},
#define GRAFT_OP(Name, mnemonic, operands, regions, traits, ...) \
  {Opcode::k##Name, mnemonic, #Name,    operands,                \
   regions,         traits,   kAnyType, {__VA_ARGS__}},
#include "graft/ir/elementwise_ops.inc"
#include "graft/ir/ops.inc"
#undef GRAFT_ELEMENTWISE
#undef GRAFT_OP
  };
  return *table;
}

const OpInfo& InfoOf(Opcode opcode) {
  return AllOps()[static_cast<int>(opcode)];
}

const OpInfo* FindOp(absl::string_view name) {
  static const auto* const by_name = [] {
    auto* map = new absl::flat_hash_map<absl::string_view, const OpInfo*>;
    for (const OpInfo& info : AllOps()) (*map)[info.name] = &info;
    return map;
  }();
  const auto found = by_name->find(name);
  return found == by_name->end() ? nullptr : found->second;
}

const AttributeSpec* OpInfo::FindAttribute(absl::string_view attribute) const {
  for (const AttributeSpec& spec : attributes) {
    if (spec.name == attribute) return &spec;
  }
  return nullptr;
}

}  // namespace graft
