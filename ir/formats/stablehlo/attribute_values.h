// Attributes as they are written become the values that the op table describes.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_VALUES_H_
#define GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_VALUES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/attributes.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/op_table.h"

namespace graft::stablehlo {

absl::StatusOr<int64_t> ReadInt(const AttributeNode& node);
absl::StatusOr<std::vector<int64_t>> ReadInts(const AttributeNode& node);

// Null if absent. It also looks in the structures, such as dimension_numbers,
// whose fields a row has as attributes of its own.
const AttributeNode* FindAttribute(const AttributeNode& dictionary,
                                   absl::string_view name);
// Those that the opcode's row names. The others, such as layouts, don't change
// the results.
absl::StatusOr<Attributes> AttributesOfRow(const AttributeNode& dictionary,
                                           Opcode opcode);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_VALUES_H_
