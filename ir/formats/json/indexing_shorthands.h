// JSON's names for the conveniences of ir/indexing_ops.h.

#ifndef GRAFT_IR_FORMATS_JSON_INDEXING_SHORTHANDS_H_
#define GRAFT_IR_FORMATS_JSON_INDEXING_SHORTHANDS_H_

#include <vector>

#include "graft/ir/op.h"

namespace graft::formats {

// One that has the name of an op stands for the op written with no regions.
struct IndexingShorthand {
  absl::string_view name;
  Opcode opcode;  // Whose first operands the arguments are like.
  int arguments;
  std::vector<AttributeSpec> attributes;
  Value (*build)(const OpSpec& node);
};

absl::Span<const IndexingShorthand> IndexingShorthands();
// Null if there is none of that name.
const IndexingShorthand* FindIndexingShorthand(absl::string_view name);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_INDEXING_SHORTHANDS_H_
