#include "graft/ir/formats/text/scanner.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/limits.h"

namespace graft::formats {
namespace {

// The closing quote of the string that opens at `at`, or else the text's size.
size_t EndOfString(absl::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at, text.size());
}

absl::string_view WithoutComment(absl::string_view line) {
  for (size_t at = 0; at + 1 < line.size(); ++at) {
    if (line[at] == '"') {
      at = EndOfString(line, at);
    } else if (line[at] == '/' && line[at + 1] == '/') {
      return line.substr(0, at);
    }
  }
  return line;
}

// A word runs to the first punctuation that is outside its own brackets.
size_t WordLength(absl::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (absl::StrContains("[]{}\"=", c)) return at;
    if ((c == ',' || c == ')') && depth == 0) return at;
    if (c == '(') ++depth;
    if (c == ')') --depth;
  }
  return text.size();
}

}  // namespace

TextScanner::TextScanner(absl::string_view text, absl::string_view file)
    : file_(file), later_(absl::StripPrefix(text, "\xEF\xBB\xBF")) {}

void TextScanner::SkipSpace() {
  line_ = absl::StripLeadingAsciiWhitespace(line_);
  while (line_.empty() && !later_.empty()) {
    const absl::string_view line = later_.substr(0, later_.find('\n'));
    later_.remove_prefix(std::min(line.size() + 1, later_.size()));
    line_ = absl::StripAsciiWhitespace(WithoutComment(line));
    ++line_number_;
  }
}

Location TextScanner::location() {
  SkipSpace();
  return {file_, line_number_};
}

bool TextScanner::AtEnd() {
  SkipSpace();
  return line_.empty();
}

bool TextScanner::Peek(absl::string_view token) {
  SkipSpace();
  return absl::StartsWith(line_, token);
}

bool TextScanner::PeekOnLine(absl::string_view token) {
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(line_), token);
}

bool TextScanner::Consume(absl::string_view token) {
  SkipSpace();
  return absl::ConsumePrefix(&line_, token);
}

bool TextScanner::ConsumeKeyword(absl::string_view keyword) {
  return PeekIdentifier() == keyword && Consume(keyword);
}

absl::Status TextScanner::Expect(absl::string_view token) {
  if (Consume(token)) return absl::OkStatus();
  return Unexpected(absl::StrCat("'", token, "'"));
}

absl::Status TextScanner::Unexpected(absl::string_view what) {
  const std::string found =
      AtEnd() ? "the end of the file" : "'" + Excerpt(line_) + "'";
  return location().Annotate(Invalid("expected ", what, ", not ", found));
}

absl::Status TextScanner::ReadItems(
    absl::string_view close, absl::FunctionRef<absl::Status()> read_item) {
  if (Consume(close)) return absl::OkStatus();
  do {
    GRAFT_RETURN_IF_ERROR(read_item());
  } while (Consume(","));
  if (Consume(close)) return absl::OkStatus();
  return Unexpected(absl::StrCat("',' or '", close, "'"));
}

absl::string_view TextScanner::PeekIdentifier() {
  SkipSpace();
  const auto* end = std::find_if_not(line_.begin(), line_.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
  });
  return line_.substr(0, end - line_.begin());
}

Tree TextScanner::Take(size_t length, Tree::Kind kind) {
  const absl::string_view text = line_.substr(0, length);
  line_.remove_prefix(text.size());
  return {.kind = kind,
          .line = line_number_,
          .text = std::string(absl::StripTrailingAsciiWhitespace(text))};
}

absl::StatusOr<Tree> TextScanner::ReadString() {
  const size_t end = EndOfString(line_, 0);
  if (end == line_.size()) {
    return location().Annotate(Invalid("the string has no closing quote"));
  }
  Tree tree{.kind = Tree::kString, .line = line_number_};
  std::string error;
  if (!absl::CUnescape(line_.substr(1, end - 1), &tree.text, &error)) {
    return location().Annotate(Invalid("bad escape in a string: ", error));
  }
  line_.remove_prefix(end + 1);
  return tree;
}

absl::StatusOr<Tree> TextScanner::ReadName(absl::string_view what) {
  if (Peek("\"")) return ReadString();
  const size_t length = PeekIdentifier().size();
  if (length == 0) return Unexpected(what);
  return Take(length, Tree::kString);
}

absl::StatusOr<Tree> TextScanner::ReadValueName() {
  if (!Consume("%")) return Unexpected("a value, such as %x");
  const bool quoted = Peek("\"");
  GRAFT_ASSIGN_OR_RETURN(Tree name, ReadName("a name after '%'"));
  if (!quoted && IsNumberedName("%" + name.text)) name.text.insert(0, "%");
  return name;
}

absl::StatusOr<Tree> TextScanner::ReadTypeText() {
  const bool is_buffer = Peek("buffer");
  const size_t end = line_.find(is_buffer ? '>' : ']');
  if (end == absl::string_view::npos) {
    return Unexpected("a type, such as f32[N] or buffer<f32[N]>");
  }
  return Take(end + 1, Tree::kWord);
}

Tree TextScanner::ReadUpToString() {
  SkipSpace();
  return Take(line_.find('"'), Tree::kWord);
}

absl::StatusOr<Tree> TextScanner::ReadTree(int depth) {
  if (depth > kMaxNesting) {
    return location().Annotate(
        Invalid("brackets nest more than ", kMaxNesting, " deep"));
  }
  if (Peek("\"")) return ReadString();
  if (Consume("[")) {
    Tree list{.kind = Tree::kList, .line = line_number_};
    GRAFT_RETURN_IF_ERROR(ReadItems("]", [&]() -> absl::Status {
      GRAFT_ASSIGN_OR_RETURN(list.items.emplace_back(), ReadTree(depth + 1));
      return absl::OkStatus();
    }));
    return list;
  }
  const size_t length = WordLength(line_);
  if (length == 0) return Unexpected("a value");
  if (line_.substr(length, 1) == "[") return ReadTypedData(depth);
  return Take(length, Tree::kWord);
}

absl::StatusOr<Tree> TextScanner::ReadTypedData(int depth) {
  GRAFT_ASSIGN_OR_RETURN(Tree type, ReadTypeText());
  type.key = "type";
  const bool is_bytes = ConsumeKeyword("base64");
  GRAFT_ASSIGN_OR_RETURN(Tree data, ReadTree(depth + 1));
  data.key = is_bytes ? "base64" : "value";
  Tree object{.kind = Tree::kObject, .line = type.line};
  object.items.push_back(std::move(type));
  object.items.push_back(std::move(data));
  return object;
}

void TextScanner::SkipBraces() {
  int depth = 0;
  while (!AtEnd()) {
    const char c = line_.front();
    const size_t last = c == '"' ? EndOfString(line_, 0) : 0;
    line_.remove_prefix(std::min(last + 1, line_.size()));
    if (c == '{') ++depth;
    if (c == '}' && --depth <= 0) return;
  }
}

}  // namespace graft::formats
