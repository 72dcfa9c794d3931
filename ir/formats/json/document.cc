#include "graft/ir/formats/json/document.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/limits.h"
#include "nlohmann/json.hpp"

namespace graft::formats {
namespace {

using Json = nlohmann::json;

// A region is four brackets deep: a list of graphs, each a list of nodes.
constexpr size_t kMaxBrackets = 5 * size_t{kMaxNesting};

// Counts lines as the library reads, since its events carry no positions.
struct LineCounter {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char& operator*() const { return *at; }
  bool operator==(const LineCounter& other) const { return at == other.at; }
  LineCounter& operator++() {
    // A number is reported only after the next character is read.
    *line_of_last = line;
    if (*at++ == '\n') ++line;
    return *this;
  }

  const char* at;
  int* line_of_last;
  int line = 1;
};

// For the commonest slips, by the library's words for them.
absl::string_view Mend(absl::string_view cause) {
  if (absl::StartsWith(cause, "unexpected ']'; expected '['") ||
      absl::StartsWith(cause, "unexpected '}'; expected string")) {
    return "; remove the comma before it";
  }
  if (absl::EndsWith(cause, "literal; expected '}'") ||
      absl::StartsWith(cause, "unexpected '{'; expected ']'")) {
    return "; is a comma missing before it?";
  }
  if (cause == "invalid literal") {
    return R"(; text needs double quotes, and so do "inf" and "nan")";
  }
  return "";
}

class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit TreeBuilder(absl::string_view file) : file_(file) {}

  absl::StatusOr<Tree> Parse(absl::string_view text) {
    Json::sax_parse(LineCounter{text.begin(), &line_},
                    LineCounter{text.end(), &line_}, this,
                    Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    GRAFT_RETURN_IF_ERROR(status_);
    return std::move(open_.front().items.front());
  }

  bool null() override { return Word("null"); }
  bool boolean(bool value) override { return Word(value ? "true" : "false"); }
  bool number_unsigned(uint64_t value) override {
    return Word(std::to_string(value));
  }
  // Only a number with a minus sign comes here.
  bool number_integer(int64_t value) override {
    return Word(value == 0 ? "-0" : std::to_string(value));
  }
  // The library spells the decimal point as the locale does.
  bool number_float(double /*value*/, const std::string& text) override {
    return Word(absl::StrReplaceAll(text, {{",", "."}}));
  }
  bool string(std::string& text) override {
    return Add(Make(Tree::kString, std::move(text)));
  }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool key(std::string& text) override {
    key_ = std::move(text);
    return true;
  }
  bool start_object(size_t /*size*/) override { return Open(Tree::kObject); }
  bool start_array(size_t /*size*/) override { return Open(Tree::kList); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    absl::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != cause.npos ? dash + 3 : cause.find("] ") + 2);
    cause = cause.substr(0, cause.find("; last read"));
    return Fail(Invalid("not valid JSON: ", cause.substr(0, 200), Mend(cause)));
  }

 private:
  Tree Make(Tree::Kind kind, std::string text) {
    return {kind, line_, std::exchange(key_, {}), std::move(text)};
  }
  bool Add(Tree tree) {
    open_.back().items.push_back(std::move(tree));
    return true;
  }
  bool Word(std::string text) {
    return Add(Make(Tree::kWord, std::move(text)));
  }
  bool Open(Tree::Kind kind) {
    open_.push_back(Make(kind, ""));
    return open_.size() <= kMaxBrackets ||
           Fail(Invalid("brackets nest more than ", kMaxBrackets, " deep"));
  }
  bool Close() {
    Tree closed = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(closed));
  }
  bool Fail(const absl::Status& error) {
    status_ = Location(file_, line_).Annotate(error);
    return false;
  }

  absl::string_view file_;
  int line_ = 1;
  std::string key_;
  // A holder for the document, then the lists and objects not yet closed.
  std::vector<Tree> open_ = std::vector<Tree>(1);
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Tree> ParseJsonDocument(absl::string_view text,
                                       absl::string_view file) {
  return TreeBuilder(file).Parse(text);
}

}  // namespace graft::formats
