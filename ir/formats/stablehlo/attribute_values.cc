#include "graft/ir/formats/stablehlo/attribute_values.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "graft/ir/formats/stablehlo/dense.h"
#include "graft/ir/formats/stablehlo/types.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

// Older files hold lists as dense<...>. Padding, a list of pairs, is flattened.
absl::StatusOr<std::vector<int64_t>> ReadDenseInts(const AttributeNode& node) {
  GRAFT_ASSIGN_OR_RETURN(const TensorType type, ReadStaticType(node.types[0]));
  const int width = type.dims.size() == 2 && type.dims[1] == 2 ? 2 : 1;
  if (!IsInteger(type.element) || std::ssize(type.dims) != width ||
      type.dims[0] > kMaxRank) {
    return Invalid("expected a list of integers, not a ", node.types[0]);
  }
  GRAFT_ASSIGN_OR_RETURN(const Tensor tensor, ReadDense(node.elements, type));
  std::vector<int64_t> values(type.dims[0] * width);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<int64_t>(tensor.GetInteger(i % tensor.size()));
  }
  return values;
}

absl::StatusOr<Attribute> ReadAttribute(const AttributeNode& node,
                                        AttributeSpec::Kind kind) {
  if (kind == AttributeSpec::kBool) {
    if (node.text != "true" && node.text != "false") {
      return Invalid("expected true or false");
    }
    return Attribute(node.text == "true");
  }
  if (kind == AttributeSpec::kString) {
    if (node.kind != AttributeNode::kText) return Invalid("expected a name");
    return Attribute(node.text);
  }
  if (kind == AttributeSpec::kInt || kind == AttributeSpec::kIndex) {
    GRAFT_ASSIGN_OR_RETURN(const int64_t value, ReadInt(node));
    return Attribute(value);
  }
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> values, ReadInts(node));
  if (kind == AttributeSpec::kInts) return Attribute(values);
  return Attribute(std::vector<Index>(values.begin(), values.end()));
}

}  // namespace

absl::StatusOr<int64_t> ReadInt(const AttributeNode& node) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(node.text, &value)) {
    return Invalid("expected an integer");
  }
  return value;
}

absl::StatusOr<std::vector<int64_t>> ReadInts(const AttributeNode& node) {
  if (node.kind == AttributeNode::kDense) return ReadDenseInts(node);
  if (node.kind != AttributeNode::kList) {
    return Invalid("expected a list of integers");
  }
  std::vector<int64_t> values;
  for (const AttributeNode& item : node.items) {
    GRAFT_ASSIGN_OR_RETURN(values.emplace_back(), ReadInt(item));
  }
  return values;
}

const AttributeNode* FindAttribute(const AttributeNode& dictionary,
                                   absl::string_view name) {
  for (const absl::string_view structure :
       {"composite_attributes", "dimension_numbers", "mhlo.attributes",
        "scatter_dimension_numbers"}) {
    const AttributeNode* fields = dictionary.Find(structure);
    if (fields && fields->Find(name)) return fields->Find(name);
  }
  return dictionary.Find(name);
}

absl::StatusOr<Attributes> AttributesOfRow(const AttributeNode& dictionary,
                                           Opcode opcode) {
  Attributes attributes;
  for (const AttributeSpec& spec : InfoOf(opcode).attributes) {
    const AttributeNode* node = FindAttribute(dictionary, spec.name);
    if (node == nullptr || node->text == "NOTYPE") continue;
    absl::StatusOr<Attribute> value = ReadAttribute(*node, spec.kind);
    if (!value.ok()) return WithContext(value.status(), spec.name);
    attributes.Set(spec.name, *std::move(value));
  }
  return attributes;
}

}  // namespace graft::stablehlo
