// Reads the nodes of a JSON graph, and the graphs nested in them.

#ifndef GRAFT_IR_FORMATS_JSON_NODE_READER_H_
#define GRAFT_IR_FORMATS_JSON_NODE_READER_H_

#include "absl/status/status.h"
#include "graft/ir/formats/common/module_reader.h"
#include "graft/ir/formats/common/scope.h"

namespace graft::formats {

absl::Status ReadNodes(ModuleReader& module, Scope& scope, const Tree& graph);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_NODE_READER_H_
