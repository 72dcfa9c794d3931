// JSON text as a Tree. No other file includes the JSON library, which is slow
// to compile.

#ifndef GRAFT_IR_FORMATS_JSON_DOCUMENT_H_
#define GRAFT_IR_FORMATS_JSON_DOCUMENT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/common/tree.h"

namespace graft::formats {

// Allows comments and a byte-order mark. Numbers keep their digits, and a
// repeated key is kept for CheckKeys to report.
absl::StatusOr<Tree> ParseJsonDocument(absl::string_view text,
                                       absl::string_view file);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_DOCUMENT_H_
