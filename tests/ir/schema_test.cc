// Keeps the ops in data/graph.schema.json in step with the op table. With
// GRAFT_BLESS=1 in the environment, the test rewrites them.

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "graft/ir/formats/json/document.h"
#include "graft/ir/formats/json/indexing_shorthands.h"
#include "graft/ir/formats/json/vocabulary.h"
#include "tests/ir/generated_file.h"

namespace graft::formats {
namespace {

constexpr absl::string_view kSchema = "data/graph.schema.json";

using Names = std::vector<absl::string_view>;

std::string Strings(const Names& names) {
  return names.empty() ? "[]" : "[\"" + absl::StrJoin(names, "\", \"") + "\"]";
}

std::string ListOf(absl::string_view item) {
  return absl::Substitute(R"({"type": "array", "items": $0})", item);
}

std::string AttributeSchema(const AttributeSpec& spec) {
  std::string integer = R"({"type": "integer"})";
  std::string index = R"({"$ref": "#/$defs/index"})";
  std::string text = spec.choices.empty()
                         ? R"({"type": "string"})"
                         : R"({"enum": )" + Strings(spec.choices) + "}";
  switch (spec.kind) {
    case AttributeSpec::kBool:
      return R"({"type": "boolean"})";
    case AttributeSpec::kInt:
      return integer;
    case AttributeSpec::kInts:
      return ListOf(integer);
    case AttributeSpec::kString:
    case AttributeSpec::kVariable:
      return text;
    case AttributeSpec::kStrings:
    case AttributeSpec::kVariables:
      return ListOf(text);
    case AttributeSpec::kIndex:
      return index;
    case AttributeSpec::kIndexes:
      return ListOf(index);
    case AttributeSpec::kTensor:
      return R"({"$ref": "#/$defs/data"})";
  }
  return "false";
}

Names RequiredOf(const std::vector<AttributeSpec>& specs) {
  Names required;
  for (const AttributeSpec& spec : specs) {
    if (spec.required) required.push_back(spec.name);
  }
  return required;
}

std::string ObjectSchema(const std::vector<AttributeSpec>& specs,
                         std::vector<std::string> properties = {}) {
  for (const AttributeSpec& spec : specs) {
    properties.push_back(
        absl::StrCat("\"", spec.name, "\": ", AttributeSchema(spec)));
  }
  return absl::Substitute(
      R"({"additionalProperties": false, "required": $0, "properties": {$1}})",
      Strings(RequiredOf(specs)), absl::StrJoin(properties, ", "));
}

std::string CountSchema(CountRange count) {
  // Any greater bound stands for "many".
  const std::string most =
      count.most > 100 ? "" : absl::StrCat(R"(, "maxItems": )", count.most);
  return absl::Substitute(R"({"minItems": $0$1})", count.least, most);
}

std::string NodeSchema(const OpInfo& info,
                       const std::vector<AttributeSpec>& attributes) {
  Names required;
  if (info.operands.least > 0) required.push_back("args");
  if (!RequiredOf(attributes).empty()) required.push_back("attrs");
  if (info.Has(kNeedsType)) required.push_back("type");
  if (info.regions.least > 0) required.push_back("regions");
  std::vector<std::string> dimensions;
  if (info.Has(kLoop)) {
    dimensions.push_back(
        absl::StrCat("\"", kLoopDimensions,
                     "\": ", ListOf(ObjectSchema(DimensionAttributes(info)))));
  }
  return absl::Substitute(
      R"({"required": $0, "properties": {"args": $1, "regions": $2,
            "attrs": $3}})",
      Strings(required), CountSchema(info.operands), CountSchema(info.regions),
      ObjectSchema(attributes, dimensions));
}

std::string ReductionSchema(bool with_combiner) {
  return NodeSchema({.operands = {1, with_combiner ? 2 : 1}},
                    ReductionAttributes(with_combiner));
}

// From the key "ops" to the end of the file. Ops of one form share a rule.
std::string OpsSchema() {
  Names all(kReductionShorthands.begin(), kReductionShorthands.end());
  std::map<std::string, Names> forms = {{ReductionSchema(false), all}};
  forms[NodeSchema({.operands = {2, 2}}, {})].push_back(kMatMulShorthand);
  all.push_back(kMatMulShorthand);
  const auto form_of = [](const IndexingShorthand& shorthand) {
    return NodeSchema({.operands = {shorthand.arguments, shorthand.arguments}},
                      shorthand.attributes);
  };
  for (const IndexingShorthand& shorthand : IndexingShorthands()) {
    if (FindOp(shorthand.name) != nullptr) continue;
    forms[form_of(shorthand)].push_back(shorthand.name);
    all.push_back(shorthand.name);
  }
  for (const OpInfo& info : AllOps()) {
    if (info.Has(kTerminator)) continue;
    std::string form = NodeSchema(info, NodeAttributes(info));
    const IndexingShorthand* shorthand = FindIndexingShorthand(info.name);
    if (info.opcode == Opcode::kReduce || shorthand != nullptr) {
      form = absl::Substitute(
          "{\"anyOf\": [$0,\n          $1]}", form,
          shorthand ? form_of(*shorthand) : ReductionSchema(true));
    }
    forms[form].push_back(info.name);
    all.push_back(info.name);
  }
  std::map<Names, std::string> rules;
  for (const auto& [form, names] : forms) {
    rules[names] = absl::Substitute(
        R"(        {"if": {"properties": {"op": {"enum": $0}}},
          "then": $1})",
        Strings(names), form);
  }
  std::vector<std::string> lines;
  for (const auto& rule : rules) lines.push_back(rule.second);
  return absl::Substitute(R"("ops": {
      "$$comment": "Generated from the op table by tests/ir/schema_test.cc.",
      "properties": {"op": {"enum": $0}},
      "allOf": [
$1
      ]
    }
  }
}
)",
                          Strings(all), absl::StrJoin(lines, ",\n"));
}

TEST(Schema, HasTheOpsOfTheOpTable) {
  ExpectFileToEndWith(kSchema, OpsSchema());
}

TEST(Schema, IsJson) {
  ASSERT_OK_AND_ASSIGN(const std::string text, ReadFile(SourcePath(kSchema)));
  EXPECT_OK(ParseJsonDocument(text, kSchema));
}

}  // namespace
}  // namespace graft::formats
