#include "graft/ir/formats/common/tree.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/spelling.h"

namespace graft::formats {

const Tree* Tree::Find(absl::string_view name) const {
  if (kind != kObject) return nullptr;
  for (const Tree& item : items) {
    if (item.key == name) return &item;
  }
  return nullptr;
}

absl::Span<const Tree> Tree::AsList() const {
  if (kind == kList) return items;
  return {this, 1};
}

std::string Tree::Describe() const {
  if (kind == kList) return "a list";
  if (kind == kObject) return "an object";
  return kind == kString ? Quote(Excerpt(text)) : Excerpt(text);
}

absl::Status Locate(const Location& within, const Tree& at,
                    const absl::Status& status) {
  if (status.ok()) return status;
  return Location(within.file(), at.line, within.node()).Annotate(status);
}

absl::Status Expected(const Location& within, const Tree& at,
                      absl::string_view what) {
  if (at.key.empty()) {
    return Fault(within, at, "expected ", what, ", not ", at.Describe());
  }
  return Fault(within, at, "'", at.key, "' must be ", what, ", not ",
               at.Describe());
}

absl::Status CheckKeys(const Location& within, const Tree& object,
                       absl::Span<const absl::string_view> allowed,
                       absl::string_view noun) {
  if (object.kind != Tree::kObject) {
    return Expected(within, object, "an object");
  }
  for (const Tree& item : object.items) {
    if (std::find(allowed.begin(), allowed.end(), item.key) == allowed.end()) {
      std::string hint = DidYouMean(item.key, allowed);
      if (allowed.empty()) {
        hint = "; none is allowed here";
      } else if (hint.empty()) {
        hint = "; the choices are " + absl::StrJoin(allowed, ", ");
      }
      return Fault(within, item, "unknown ", noun, " '", Excerpt(item.key), "'",
                   hint);
    }
    if (object.Find(item.key) != &item) {
      return Fault(within, item, "the ", noun, " '", item.key,
                   "' is given twice");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::Span<const Tree>> ListMember(const Location& within,
                                                  const Tree& object,
                                                  absl::string_view key) {
  const Tree* list = object.Find(key);
  if (list == nullptr) return absl::Span<const Tree>();
  if (list->kind != Tree::kList) return Expected(within, *list, "a list");
  return list->AsList();
}

absl::StatusOr<const Tree*> StringMember(const Location& within,
                                         const Tree& object,
                                         absl::string_view key) {
  const Tree* text = object.Find(key);
  if (text == nullptr) {
    return Fault(within, object, "the key '", key, "' is missing");
  }
  if (text->kind != Tree::kString) return Expected(within, *text, "a string");
  return text;
}

}  // namespace graft::formats
