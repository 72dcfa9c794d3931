// The syntax of the parts that all ops share: types, attributes and locations.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_SYNTAX_H_
#define GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_SYNTAX_H_

#include <vector>

#include "graft/ir/formats/stablehlo/scanner.h"
#include "graft/ir/formats/stablehlo/syntax.h"

namespace graft::stablehlo {

TypeText ScanType(Scanner& in);
// `type, type`, with or without parentheses.
std::vector<TypeText> ScanTypes(Scanner& in);
// Leaves a following `: type`, unless it is that of a dense.
AttributeNode ScanAttribute(Scanner& in);
// Adds the entries of `{key = value, ...}`, if that comes next.
void ScanDictionary(Scanner& in, AttributeNode& dictionary);
// Reads `loc(...)`, if that comes next.
LocationText ScanLocation(Scanner& in);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_ATTRIBUTE_SYNTAX_H_
