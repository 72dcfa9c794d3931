#include "graft/backends/printer/code_writer.h"

#include <utility>

#include "graft/ir/element_type.h"

namespace graft {

std::string CodeWriter::NewName(const std::string& prefix) {
  std::string name = absl::StrCat(prefix, names_made_[prefix]++);
  // A variable called i8 would hide the type.
  return ElementTypeNamed(name) ? NewName(prefix) : name;
}

void CodeWriter::LineIn(Scope scope, absl::string_view line) {
  Append(scope.depth, scope.depth + 1, line);
}

void CodeWriter::Open(absl::string_view header) {
  open_.push_back({++last_serial_, ""});
  const int depth = scope().depth;
  Append(depth, depth, absl::StrCat(header, header.empty() ? "{" : " {"));
}

void CodeWriter::Else(absl::string_view header) {
  open_.back().serial = ++last_serial_;
  const int depth = scope().depth;
  Append(depth, depth,
         absl::StrCat("} else ", header, header.empty() ? "{" : " {"));
}

void CodeWriter::Close(absl::string_view suffix) {
  const std::string inner = std::move(open_.back().text);
  open_.pop_back();
  open_.back().text += inner;
  Line("}", suffix);
}

CodeWriter::Scope CodeWriter::scope() const {
  return {static_cast<int>(open_.size()) - 1, open_.back().serial};
}

bool CodeWriter::IsOpen(Scope scope) const {
  return std::cmp_less(scope.depth, open_.size()) &&
         open_[scope.depth].serial == scope.serial;
}

void CodeWriter::Append(int depth, int indent, absl::string_view line) {
  std::string& text = open_[depth].text;
  text.append(size_t{2} * indent, ' ');
  absl::StrAppend(&text, line, "\n");
}

}  // namespace graft
