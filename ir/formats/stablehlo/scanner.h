// The tokens of MLIR text.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SCANNER_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SCANNER_H_

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace graft::stablehlo {

// Always rests on the first character of a token. It keeps its first error and
// is at the end from then on, so a parser needs one check, when it is done.
class Scanner {
 public:
  explicit Scanner(absl::string_view text, absl::string_view file = "",
                   int first_line = 1);

  // '\0' at the end.
  char Peek() const { return AtEnd() ? '\0' : text_[position_]; }
  bool AtEnd() const { return position_ == text_.size(); }
  bool At(absl::string_view prefix) const;
  bool AtLineStart() const;
  // True before `word =`.
  bool AtKey() const;
  // The word or number that comes next, or "".
  absl::string_view PeekWord() const;
  int Line();

  bool Try(absl::string_view punctuation);
  void Expect(absl::string_view punctuation);
  bool TryWord(absl::string_view word);
  void ExpectWord(absl::string_view word);

  absl::string_view Word();
  // A number from 0 up.
  int Count();
  // A string, with its escapes decoded.
  std::string Quoted();
  std::string WordOrQuoted() {
    return Peek() == '"' ? Quoted() : std::string(Word());
  }
  // From an opening bracket of any kind through its match.
  absl::string_view Bracketed();
  // All the text before `end`, which is consumed too.
  absl::string_view Until(char end);
  // Reads `item, item, ...` and the closing bracket.
  void List(absl::string_view close, absl::FunctionRef<void()> item);
  // Calls `parse` one level deeper, unless that passes the nesting limit.
  void Nested(absl::FunctionRef<void()> parse);

  size_t position() const { return position_; }
  // From `start` to the end of the latest token.
  absl::string_view Since(size_t start) const;

  const absl::Status& status() const { return status_; }
  bool ok() const { return status_.ok(); }
  void Fail(absl::string_view message);
  void FailExpecting(absl::string_view what);

 private:
  // Ends a token of that length and moves to the next.
  absl::string_view Take(size_t length);
  // The position of the quote that closes the string at `open`, or npos.
  size_t EndOfString(size_t open) const;

  absl::string_view text_;
  absl::string_view file_;
  size_t position_ = 0;
  size_t token_end_ = 0;
  size_t counted_to_ = 0;
  int line_;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SCANNER_H_
