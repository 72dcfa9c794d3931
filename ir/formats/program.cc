#include "graft/ir/formats/program.h"

#include <algorithm>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

absl::string_view SkipComments(absl::string_view text) {
  text = absl::StripPrefix(text, "\xEF\xBB\xBF");
  while (true) {
    text = absl::StripLeadingAsciiWhitespace(text);
    const bool is_block = absl::StartsWith(text, "/*");
    if (!is_block && !absl::StartsWith(text, "//")) return text;
    const absl::string_view closer = is_block ? "*/" : "\n";
    const size_t end = text.find(closer, 2);
    if (end == text.npos) return "";
    text.remove_prefix(end + closer.size());
  }
}

bool StartsWithAny(absl::string_view text,
                   std::initializer_list<absl::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) {
    return absl::StartsWith(text, prefix);
  });
}

using Parser = absl::StatusOr<Module> (*)(absl::string_view text,
                                          absl::string_view file);

// Null if no form of program starts so. `start` is past the comments.
Parser ParserFor(absl::string_view start) {
  if (StartsWithAny(start, {"{", "["})) return ParseJson;
  if (IsStableHlo(start)) return ParseStableHlo;
  return StartsWithAny(start, {"func", "global"}) ? ParseText : nullptr;
}

absl::string_view WhyNotAProgram(absl::string_view start) {
  if (start.empty()) return "the file holds no program";
  if (StartsWithAny(start, {"\xFF\xFE", "\xFE\xFF"})) {
    return "the file is UTF-16; save it as UTF-8";
  }
  if (StartsWithAny(start, {"\x93NUMPY", "PK\x03\x04"})) {
    return "this is data, not a program; pass it with --input";
  }
  if (IsCompiledFile(start)) {
    return "this is a compiled file, which `graft run` and LoadCompiled read";
  }
  return "not a program: a JSON graph starts with '{', StableHLO text with "
         "'module' or 'func.func', and Graft's text with 'func @' or 'global "
         "@'";
}

}  // namespace

bool IsStableHlo(absl::string_view text) {
  return StartsWithAny(SkipComments(text),
                       {"module", "func.", "builtin.", "\"func.", "\"builtin.",
                        "#loc", "ML\xEFR", "HloModule"});
}

bool IsCompiledFile(absl::string_view bytes) {
  // A file that was copied as text has lost the rest, and is damaged.
  return absl::StartsWith(bytes, kCompiledFileStart.substr(0, 6));
}

absl::Status CheckProgramStart(absl::string_view start) {
  // After long comments, the first word may be cut short.
  constexpr size_t kEnoughToJudge = 16;
  start = SkipComments(start);
  if (start.size() < kEnoughToJudge || ParserFor(start) != nullptr ||
      IsCompiledFile(start)) {
    return absl::OkStatus();
  }
  return Invalid(WhyNotAProgram(start));
}

absl::StatusOr<Module> ParseProgram(absl::string_view text,
                                    absl::string_view file) {
  const absl::string_view start = SkipComments(text);
  if (const Parser parse = ParserFor(start)) return parse(text, file);
  return WithContext(Invalid(WhyNotAProgram(start)), file);
}

absl::StatusOr<Module> ReadProgram(const std::string& path) {
  GRAFT_ASSIGN_OR_RETURN(const std::string text,
                         ReadFile(path, CheckProgramStart));
  return ParseProgram(text, path);
}

}  // namespace graft
