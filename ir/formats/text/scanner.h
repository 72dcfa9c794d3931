// The tokens of the text form.

#ifndef GRAFT_IR_FORMATS_TEXT_SCANNER_H_
#define GRAFT_IR_FORMATS_TEXT_SCANNER_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/common/tree.h"
#include "graft/ir/location.h"

namespace graft::formats {

// A position in the text, which is cheap to copy. Each reader first skips
// spaces, line ends and comments; no token spans lines.
class TextScanner {
 public:
  TextScanner(absl::string_view text, absl::string_view file);

  // Of the next token.
  Location location();
  bool AtEnd();
  bool Peek(absl::string_view token);
  // Like Peek, but only on the line of the last token.
  bool PeekOnLine(absl::string_view token);
  bool Consume(absl::string_view token);
  bool ConsumeKeyword(absl::string_view keyword);
  absl::Status Expect(absl::string_view token);
  // The error for a next token that is not `what`.
  absl::Status Unexpected(absl::string_view what);

  // Items between commas, up to and including `close`.
  absl::Status ReadItems(absl::string_view close,
                         absl::FunctionRef<absl::Status()> read_item);
  // An identifier or a quoted string.
  absl::StatusOr<Tree> ReadName(absl::string_view what);
  // After "%": a name, or a number, which keeps its "%".
  absl::StatusOr<Tree> ReadValueName();
  absl::StatusOr<Tree> ReadTypeText();
  // The rest of the line, up to a quoted string.
  Tree ReadUpToString();
  // A word, a string, a list, or data after its type.
  absl::StatusOr<Tree> ReadTree(int depth = 0);
  // Moves past the next pair of braces, or else to the end.
  void SkipBraces();

 private:
  void SkipSpace();
  absl::string_view PeekIdentifier();
  Tree Take(size_t length, Tree::Kind kind);
  absl::StatusOr<Tree> ReadString();
  absl::StatusOr<Tree> ReadTypedData(int depth);

  absl::string_view file_;
  absl::string_view line_;   // What is left of this line, without its comment.
  absl::string_view later_;  // The lines after it.
  int line_number_ = 0;
};

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_TEXT_SCANNER_H_
