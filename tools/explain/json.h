// JSON text that may stand inside an HTML script element.

#ifndef GRAFT_TOOLS_EXPLAIN_JSON_H_
#define GRAFT_TOOLS_EXPLAIN_JSON_H_

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace graft::explain::json {

// Each of these takes JSON text for its parts, and returns JSON text.

// It has no '<', so no name can close the element.
std::string String(absl::string_view text);
std::string Number(double value);
inline std::string Bool(bool value) { return value ? "true" : "false"; }
std::string Object(
    std::initializer_list<std::pair<absl::string_view, std::string>> members);

template <typename Range, typename Print>
std::string List(const Range& range, const Print& print) {
  std::string text = "[";
  for (const auto& item : range) {
    if (text.size() > 1) text += ',';
    text += print(item);
  }
  return text + "]";
}

}  // namespace graft::explain::json

#endif  // GRAFT_TOOLS_EXPLAIN_JSON_H_
