#include "tools/explain/json.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/common/names.h"

namespace graft::explain::json {

std::string String(absl::string_view text) {
  return absl::StrReplaceAll(formats::Quote(text), {{"<", "\\u003c"}});
}

std::string Number(double value) {
  if (!std::isfinite(value)) return "null";
  return absl::StrFormat("%.*g", value == std::floor(value) ? 17 : 6, value);
}

std::string Object(
    std::initializer_list<std::pair<absl::string_view, std::string>> members) {
  std::string text = "{";
  for (const auto& [key, value] : members) {
    absl::StrAppend(&text, text.size() > 1 ? ",\"" : "\"", key, "\":", value);
  }
  return text + "}";
}

}  // namespace graft::explain::json
