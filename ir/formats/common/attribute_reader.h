// Reads an op's attributes as its row in the op table describes them.

#ifndef GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_READER_H_
#define GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_READER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/attributes.h"
#include "graft/ir/formats/common/scope.h"
#include "graft/ir/formats/common/tree.h"
#include "graft/ir/op_table.h"

namespace graft::formats {

// `result` is the type, if one is given, of data that does not carry its own.
// The caller reads the `other_keys` itself.
absl::StatusOr<Attributes> ReadAttributes(
    Scope& scope, const Tree& object, absl::Span<const AttributeSpec> specs,
    const Type* result = nullptr,
    std::vector<absl::string_view> other_keys = {});

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_READER_H_
