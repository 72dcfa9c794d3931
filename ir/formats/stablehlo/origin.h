// What an MLIR location records of the user's program.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_ORIGIN_H_
#define GRAFT_IR_FORMATS_STABLEHLO_ORIGIN_H_

#include <string>

#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/location.h"

namespace graft::stablehlo {

// Either part may be empty.
struct Origin {
  std::string name;    // An argument's name, or an op's: "jit(f)/sin".
  std::string source;  // The innermost Python frame: "model.py:12".
};

Origin OriginOf(LocationText location, const FileNode& tree);

// The op's line in `file`, with its origin as the node if that has a source.
Location LocationOf(const OpNode& op, const FileNode& tree,
                    absl::string_view file);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_ORIGIN_H_
