// Prints an op's attributes as its row in the op table describes them.

#ifndef GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_PRINTER_H_
#define GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_PRINTER_H_

#include <string>
#include <vector>

#include "graft/ir/formats/common/literal.h"
#include "graft/ir/op.h"

namespace graft::formats {

std::string PrintIndex(const Index& index, Syntax syntax);

// One `name = value` or `"name": value` for each of `specs` that the op has.
std::vector<std::string> PrintAttributes(const Op& op,
                                         absl::Span<const AttributeSpec> specs,
                                         Syntax syntax);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_ATTRIBUTE_PRINTER_H_
