// A first look at a file: its functions, and what they use that Graft lacks.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/stablehlo/syntax.h"

namespace graft::stablehlo {

// A view of a tree, which must outlive it.
struct Program {
  static absl::StatusOr<Program> Of(const FileNode& tree,
                                    absl::string_view file);

  // Null if there is no such function.
  const OpNode* Find(absl::string_view name) const;
  // @main, or else the first function.
  const OpNode& Entry() const;

  const FileNode& tree;
  absl::string_view file;
  std::vector<const OpNode*> functions = {};
  absl::flat_hash_map<absl::string_view, const OpNode*> by_name = {};
};

struct Findings {
  // Why the calls can't be inlined.
  absl::Status fault;
  // Lists all the ops and types that Graft lacks. The code is kUnimplemented if
  // each is refused by design.
  absl::Status gaps;
};

// Looks at `entry` and the functions that it reaches.
Findings Survey(const Program& program, const OpNode& entry);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SURVEY_H_
