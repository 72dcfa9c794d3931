// The text of one function's body, as a stack of open scopes.

#ifndef GRAFT_BACKENDS_PRINTER_CODE_WRITER_H_
#define GRAFT_BACKENDS_PRINTER_CODE_WRITER_H_

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace graft {

class CodeWriter {
 public:
  // By default, the body itself.
  struct Scope {
    int depth = 0;
    int serial = 0;
  };

  // "v0", "v1", ... for the prefix "v". Users' names never reach the source.
  std::string NewName(const std::string& prefix);

  template <typename... Parts>
  void Line(const Parts&... parts) {
    LineIn(scope(), absl::StrCat(parts...));
  }
  // Adds to an open scope, ahead of the scopes that are open inside it.
  void LineIn(Scope scope, absl::string_view line);

  // These print "header {", "} else header {" and "}suffix".
  void Open(absl::string_view header);
  void Else(absl::string_view header = "");
  void Close(absl::string_view suffix = "");

  Scope scope() const;
  bool IsOpen(Scope scope) const;
  // Whole once all the inner scopes are closed.
  const std::string& text() const { return open_.front().text; }

 private:
  struct OpenScope {
    int serial = 0;
    std::string text;
  };

  void Append(int depth, int indent, absl::string_view line);

  std::vector<OpenScope> open_ = std::vector<OpenScope>(1);
  int last_serial_ = 0;
  std::map<std::string, int> names_made_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_CODE_WRITER_H_
