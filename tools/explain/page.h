// The page of `graft explain`. Its HTML, style and script are in page/.

#ifndef GRAFT_TOOLS_EXPLAIN_PAGE_H_
#define GRAFT_TOOLS_EXPLAIN_PAGE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "tools/explain/recording.h"

namespace graft::explain {

// What a page says besides the recording.
struct PageHeading {
  std::string file;
  absl::string_view source;  // The file's text.
  std::string sizes_from;    // As in "assumed".
};

// One HTML file that needs no other.
std::string PrintPage(const PageHeading& heading, const Recording& recording);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_PAGE_H_
