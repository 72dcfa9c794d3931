#include "graft/ir/location.h"

#include "graft/ir/status.h"

namespace graft {

struct Location::Data {
  std::string file;
  int line;
  std::string node;
};

Location::Location(absl::string_view file, int line, absl::string_view node)
    : data_(std::make_shared<Data>(
          Data{std::string(file), line, std::string(node)})) {}

absl::string_view Location::file() const {
  return data_ ? data_->file : absl::string_view();
}
int Location::line() const { return data_ ? data_->line : 0; }
absl::string_view Location::node() const {
  return data_ ? data_->node : absl::string_view();
}

std::string Location::ToString() const {
  std::string text(file());
  if (line() > 0) absl::StrAppend(&text, text.empty() ? "line " : ":", line());
  if (!node().empty())
    absl::StrAppend(&text, text.empty() ? "" : ": ", "node '", node(), "'");
  return text;
}

absl::Status Location::Annotate(const absl::Status& status) const {
  return status.ok() ? status : WithContext(status, ToString());
}

}  // namespace graft
