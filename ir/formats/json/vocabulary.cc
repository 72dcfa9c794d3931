#include "graft/ir/formats/json/vocabulary.h"

#include "graft/ir/formats/json/indexing_shorthands.h"

namespace graft::formats {

std::vector<absl::string_view> AllShorthands() {
  std::vector<absl::string_view> names(kReductionShorthands.begin(),
                                       kReductionShorthands.end());
  names.push_back(kMatMulShorthand);
  for (const IndexingShorthand& shorthand : IndexingShorthands()) {
    if (FindOp(shorthand.name) == nullptr) names.push_back(shorthand.name);
  }
  return names;
}

AttributeSpec CombinerAttribute() {
  return {"combiner",
          AttributeSpec::kString,
          /*required=*/false,
          {"add", "multiply", "maximum", "minimum", "and", "or", "xor"}};
}

std::vector<AttributeSpec> ReductionAttributes(bool with_combiner) {
  std::vector<AttributeSpec> specs = {{"dimensions", AttributeSpec::kInts},
                                      {"keep_dims", AttributeSpec::kBool}};
  if (with_combiner) {
    specs.push_back(CombinerAttribute());
    specs.back().required = true;
  }
  return specs;
}

std::vector<AttributeSpec> DimensionAttributes(const OpInfo& loop) {
  std::vector<AttributeSpec> specs = {
      {"variable", AttributeSpec::kString, /*required=*/true},
      {"lower", AttributeSpec::kIndex},
      {"upper", AttributeSpec::kIndex, /*required=*/true},
      {"step", AttributeSpec::kIndex}};
  if (const AttributeSpec* iterators = loop.FindAttribute("iterators")) {
    specs.push_back({"iterator", AttributeSpec::kString, /*required=*/true,
                     iterators->choices});
  }
  specs.push_back({"tag", AttributeSpec::kString, /*required=*/false,
                   loop.FindAttribute("tags")->choices});
  return specs;
}

std::vector<AttributeSpec> NodeAttributes(const OpInfo& info) {
  std::vector<AttributeSpec> specs = info.attributes;
  if (info.Has(kLoop)) {
    std::erase_if(specs, [](const AttributeSpec& spec) {
      return spec.name == "variables" || spec.name == "steps" ||
             spec.name == "iterators" || spec.name == "tags";
    });
  }
  if (info.opcode == Opcode::kLoop) specs.push_back(CombinerAttribute());
  return specs;
}

}  // namespace graft::formats
