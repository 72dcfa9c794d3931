#include "tools/explain/listing.h"

#include <zlib.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tools/explain/json.h"

namespace graft::explain {

std::string ClipLines(absl::string_view text) {
  constexpr size_t kLongestLine = 2000;
  text = absl::StripPrefix(text, "\xEF\xBB\xBF");
  std::string clipped;
  for (absl::string_view line :
       absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    line = absl::StripSuffix(line, "\r");
    if (line.size() <= kLongestLine) {
      absl::StrAppend(&clipped, line, "\n");
      continue;
    }
    size_t length = kLongestLine;
    while (length > 0 && (line[length] & 0xC0) == 0x80) --length;  // In UTF-8.
    absl::StrAppend(&clipped, line.substr(0, length), " ... (",
                    line.size() - length, " more bytes)\n");
  }
  return clipped;
}

std::string PackedText(absl::string_view text) {
  constexpr size_t kLongestPlainText = 4096;
  if (text.size() <= kLongestPlainText) return json::String(text);
  uLongf size = compressBound(text.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(text.data()),
               text.size()) != Z_OK) {
    return json::String(text);
  }
  packed.resize(size);
  return json::Object({{"deflated", json::String(absl::Base64Escape(packed))}});
}

}  // namespace graft::explain
