#include "graft/ir/formats/common/names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graft/ir/type_parser.h"

namespace graft::formats {

std::string Quote(absl::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (absl::ascii_iscntrl(c)) {
      absl::StrAppend(&quoted, "\\u", absl::Hex(c, absl::kZeroPad4));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string QuoteIfNeeded(absl::string_view text) {
  return IsIdentifier(text) ? std::string(text) : Quote(text);
}

std::string Excerpt(absl::string_view text) {
  size_t length = 60;
  if (text.size() <= length) return std::string(text);
  // Never cut a UTF-8 character in two.
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
  return absl::StrCat(text.substr(0, length), "...");
}

bool IsNumberedName(absl::string_view name) {
  return absl::ConsumePrefix(&name, "%") && !name.empty() &&
         std::all_of(name.begin(), name.end(), absl::ascii_isdigit);
}

const std::string& ValueNames::operator[](Value value) const {
  static const auto* const unknown = new std::string("?");
  const auto found = names_.find(value);
  return found == names_.end() ? *unknown : found->second;
}

void ValueNames::NameBlock(const Block& block) {
  std::vector<Value> defined;
  const auto define = [&](Value value) {
    names_[value] = TakeName(value.name());
    defined.push_back(value);
  };
  for (const Value argument : block.arguments()) define(argument);
  for (const Op& op : block) {
    for (const Value result : op.results()) define(result);
    for (int i = 0; i < op.num_regions(); ++i) NameBlock(op.region(i));
  }
  for (const Value value : defined) in_scope_.erase(names_[value]);
}

std::string ValueNames::TakeName(const std::string& wanted) {
  if (wanted.empty()) return absl::StrCat("%", next_number_++);
  std::string name = wanted;
  while (IsNumberedName(name) || !in_scope_.insert(name).second) {
    name = absl::StrCat(wanted, "_", ++last_suffix_[wanted]);
  }
  return name;
}

std::string Declaration(const Index& variable) {
  const Atom* atom = variable.AsAtom();
  if (atom == nullptr || atom->kind != Atom::kVariable) {
    return variable.ToString();
  }
  return absl::StrCat(atom->name, " in ", atom->a.ToString(), "..",
                      atom->b.ToString());
}

}  // namespace graft::formats
