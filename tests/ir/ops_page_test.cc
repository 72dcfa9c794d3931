// Keeps docs/ops.md in step with the op table. With GRAFT_BLESS=1 in the
// environment, the test rewrites the page's tables.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "graft/ir/formats/stablehlo/importer.h"
#include "graft/ir/op_table.h"
#include "tests/ir/generated_file.h"

namespace graft {
namespace {

std::string CountText(CountRange range) {
  if (range.least == range.most) return absl::StrCat(range.least);
  if (range.most > 100) return absl::StrCat(range.least, " or more");
  return absl::StrCat(range.least, " to ", range.most);
}

std::string TypesText(TypeClasses types) {
  if (types == kAnyType) return "all";
  constexpr std::pair<TypeClasses, absl::string_view> kNames[] = {
      {kBools, "bool"},
      {kSigned, "signed"},
      {kUnsigned, "unsigned"},
      {kFloats, "float"},
      {kComplexes, "complex"}};
  std::vector<absl::string_view> names;
  for (const auto& [family, name] : kNames) {
    if ((types & family) != 0) names.push_back(name);
  }
  return absl::StrJoin(names, ", ");
}

std::string AttributesText(const OpInfo& info) {
  std::vector<std::string> names;
  for (const AttributeSpec& spec : info.attributes) {
    const char* mark = spec.required ? "**" : "";
    names.push_back(absl::StrCat(mark, "`", spec.name, "`", mark));
  }
  return absl::StrJoin(names, ", ");
}

std::string Tables() {
  std::map<absl::string_view, const OpInfo*> sorted;
  for (const OpInfo& info : AllOps()) sorted[info.name] = &info;
  std::string elementwise;
  std::string others;
  std::string own;
  for (const auto& [name, info] : sorted) {
    if (info->Has(kScheduled | kTerminator)) continue;
    const bool is_imported =
        stablehlo::CanImport({.name = absl::StrCat("stablehlo.", name)});
    const std::string start =
        absl::StrCat("| `", name, "` | ", CountText(info->operands), " | ");
    if (is_imported && info->Has(kElementwise) && info->attributes.empty()) {
      absl::StrAppend(&elementwise, start, TypesText(info->operand_types),
                      " |\n");
    } else {
      absl::StrAppend(is_imported ? &others : &own, start,
                      CountText(info->regions), " | ", AttributesText(*info),
                      " |\n");
    }
  }
  constexpr absl::string_view kColumns =
      "\n| Op | Operands | Regions | Attributes |\n|---|---|---|---|\n";
  return absl::StrCat("## Elementwise\n",
                      "\n| Op | Operands | Element types |\n|---|---|---|\n",
                      elementwise, "\n## The other ops of StableHLO and CHLO\n",
                      kColumns, others, "\n## Graft's own\n", kColumns, own);
}

TEST(OpsPage, HasTheOpsOfTheOpTable) {
  ExpectFileToEndWith("docs/ops.md", Tables());
}

}  // namespace
}  // namespace graft
