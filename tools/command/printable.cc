#include "tools/command/printable.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

namespace graft::command {
namespace {

std::string Escape(absl::string_view text, bool keeps_breaks) {
  std::string shown;
  while (!text.empty()) {
    // U+0080 to U+009F are controls too.
    const bool is_wide =
        text.size() > 1 && text[0] == '\xC2' && (text[1] & 0xE0) == 0x80;
    const bool is_break = keeps_breaks && absl::StartsWith(text, "\n  ");
    const absl::string_view next = text.substr(0, is_wide ? 2 : 1);
    if (is_wide || (absl::ascii_iscntrl(text[0]) && !is_break)) {
      shown += absl::CHexEscape(next);
    } else {
      shown += text[0];
    }
    text.remove_prefix(next.size());
  }
  return shown;
}

}  // namespace

std::string Printable(absl::string_view text) {
  return Escape(text, /*keeps_breaks=*/false);
}

std::string PrintableMessage(absl::string_view message) {
  return Escape(message, /*keeps_breaks=*/true);
}

}  // namespace graft::command
