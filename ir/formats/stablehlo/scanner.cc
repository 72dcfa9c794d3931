#include "graft/ir/formats/stablehlo/scanner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graft/ir/limits.h"
#include "graft/ir/location.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

constexpr size_t kNone = absl::string_view::npos;

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '$' ||
         c == '-' || c == '+';
}

// MLIR writes any byte as \XX.
std::string Unescape(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      plain += text[i];
    } else if (i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
               absl::ascii_isxdigit(text[i + 2])) {
      plain += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      const char escaped = text[++i];
      plain += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped;
    }
  }
  return plain;
}

}  // namespace

Scanner::Scanner(absl::string_view text, absl::string_view file, int first_line)
    : text_(text), file_(file), line_(first_line) {
  Take(0);
}

absl::string_view Scanner::Take(size_t length) {
  const absl::string_view token = text_.substr(position_, length);
  token_end_ = position_ += length;
  while (true) {
    while (absl::ascii_isspace(Peek())) ++position_;
    if (!At("//")) return token;
    position_ = std::min(text_.find('\n', position_), text_.size());
  }
}

bool Scanner::At(absl::string_view prefix) const {
  return Peek() == prefix[0] &&
         absl::StartsWith(text_.substr(position_), prefix);
}

bool Scanner::AtLineStart() const {
  return absl::StrContains(text_.substr(token_end_, position_ - token_end_),
                           '\n');
}

bool Scanner::AtKey() const {
  const size_t length = PeekWord().size();
  const size_t next = text_.find_first_not_of(" \t", position_ + length);
  return length > 0 && next != kNone && text_[next] == '=';
}

absl::string_view Scanner::PeekWord() const {
  const absl::string_view rest = text_.substr(position_);
  size_t length = 0;
  while (length < rest.size() && IsWordCharacter(rest[length])) ++length;
  // The dash of an arrow is no part of the word before it.
  if (length > 0 && rest.substr(length - 1, 2) == "->") --length;
  return rest.substr(0, length);
}

int Scanner::Line() {
  line_ += static_cast<int>(
      std::count(text_.begin() + counted_to_, text_.begin() + position_, '\n'));
  counted_to_ = position_;
  return line_;
}

bool Scanner::Try(absl::string_view punctuation) {
  if (!At(punctuation)) return false;
  Take(punctuation.size());
  return true;
}

void Scanner::Expect(absl::string_view punctuation) {
  if (!Try(punctuation)) FailExpecting(absl::StrCat("'", punctuation, "'"));
}

bool Scanner::TryWord(absl::string_view word) {
  return At(word) && PeekWord() == word && Try(word);
}

void Scanner::ExpectWord(absl::string_view word) {
  if (!TryWord(word)) FailExpecting(absl::StrCat("'", word, "'"));
}

absl::string_view Scanner::Word() {
  const size_t length = PeekWord().size();
  if (length == 0) FailExpecting("a name or a number");
  return Take(length);
}

int Scanner::Count() {
  int count = 0;
  if (!absl::SimpleAtoi(PeekWord(), &count) || count < 0) {
    FailExpecting("a count");
    return 0;
  }
  Word();
  return count;
}

size_t Scanner::EndOfString(size_t open) const {
  for (size_t i = open + 1; i < text_.size() && text_[i] != '\n'; ++i) {
    if (text_[i] == '"') return i;
    if (text_[i] == '\\') ++i;
  }
  return kNone;
}

std::string Scanner::Quoted() {
  const size_t close = Peek() == '"' ? EndOfString(position_) : kNone;
  if (close == kNone) {
    FailExpecting("a string with its closing quote");
    return "";
  }
  const absl::string_view token = Take(close + 1 - position_);
  return Unescape(token.substr(1, token.size() - 2));
}

absl::string_view Scanner::Bracketed() {
  size_t depth = 0;
  for (size_t i = position_; i < text_.size(); ++i) {
    const char c = text_[i];
    if (c == '(' || c == '[' || c == '{' || c == '<') {
      ++depth;
    } else if (depth == 0) {
      break;
    } else if (c == '"') {
      if (i = EndOfString(i); i == kNone) break;
    } else if (c == ')' || c == ']' || c == '}' ||
               (c == '>' && text_[i - 1] != '-')) {
      if (--depth == 0) return Take(i + 1 - position_);
    }
  }
  FailExpecting("matching brackets");
  return {};
}

absl::string_view Scanner::Until(char end) {
  const size_t found = text_.find(end, position_);
  if (found == kNone) {
    Fail(absl::StrCat("the closing '", std::string(1, end), "' is missing"));
    return {};
  }
  const size_t length = found - position_;
  return Take(length + 1).substr(0, length);
}

void Scanner::List(absl::string_view close, absl::FunctionRef<void()> item) {
  while (ok() && !Try(close)) {
    item();
    if (!Try(",")) return Expect(close);
  }
}

void Scanner::Nested(absl::FunctionRef<void()> parse) {
  if (depth_ == kMaxNesting) {
    return Fail(absl::StrCat("nested more than ", kMaxNesting, " deep"));
  }
  ++depth_;
  parse();
  --depth_;
}

absl::string_view Scanner::Since(size_t start) const {
  return ok() ? text_.substr(start, token_end_ - start) : "";
}

void Scanner::Fail(absl::string_view message) {
  if (!ok()) return;
  status_ = Location(file_, Line()).Annotate(Invalid(message));
  token_end_ = position_ = text_.size();
}

void Scanner::FailExpecting(absl::string_view what) {
  if (AtEnd()) {
    return Fail(absl::StrCat("expected ", what, ", but the file ends"));
  }
  constexpr size_t kShown = 24;
  const absl::string_view next = text_.substr(position_, kShown);
  Fail(absl::StrCat(
      "expected ", what, " at `",
      absl::CHexEscape(next.substr(0, next.find_first_of("\r\n"))), "`"));
}

}  // namespace graft::stablehlo
