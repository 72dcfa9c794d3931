// Long texts, made small enough for a page.

#ifndef GRAFT_TOOLS_EXPLAIN_LISTING_H_
#define GRAFT_TOOLS_EXPLAIN_LISTING_H_

#include <string>

#include "absl/strings/string_view.h"

namespace graft::explain {

// Cuts the lines that nobody would read to the end, such as those of weights.
std::string ClipLines(absl::string_view text);

// JSON: a string or, for a long text, {"deflated": its zlib stream in base64}.
std::string PackedText(absl::string_view text);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_LISTING_H_
