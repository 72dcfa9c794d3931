// Nested data with line numbers: a JSON document, or the attributes of an op in
// the text form.

#ifndef GRAFT_IR_FORMATS_COMMON_TREE_H_
#define GRAFT_IR_FORMATS_COMMON_TREE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/location.h"
#include "graft/ir/status.h"

namespace graft::formats {

struct Tree {
  // A word is anything unquoted: 2.5, true, or in the text form `2*N`.
  enum Kind : uint8_t { kWord, kString, kList, kObject };

  bool is_leaf() const { return kind <= kString; }
  // Null if this is not an object with that key.
  const Tree* Find(absl::string_view name) const;
  // The items of a list, or else this tree as the only item.
  absl::Span<const Tree> AsList() const;
  // For messages: "a list", "an object", or the text.
  std::string Describe() const;

  Kind kind = kWord;
  int line = 0;
  std::string key = {};  // Of an object's member.
  std::string text = {};
  std::vector<Tree> items = {};
};

// Puts the file and node of `within`, and the line of `at`, before an error.
absl::Status Locate(const Location& within, const Tree& at,
                    const absl::Status& status);

template <typename... Parts>
absl::Status Fault(const Location& within, const Tree& at,
                   const Parts&... parts) {
  return Locate(within, at, Invalid(parts...));
}

// The error for a tree that is not `what`, such as "a list".
absl::Status Expected(const Location& within, const Tree& at,
                      absl::string_view what);

// Checks for an object whose keys are all in `allowed`, none of them twice.
// `noun` is what a key is called, as in "attribute".
absl::Status CheckKeys(const Location& within, const Tree& object,
                       absl::Span<const absl::string_view> allowed,
                       absl::string_view noun = "key");

// The list that is a member of `object`, or no items if there is no such key.
absl::StatusOr<absl::Span<const Tree>> ListMember(const Location& within,
                                                  const Tree& object,
                                                  absl::string_view key);
// A member that must be there, and must be a string.
absl::StatusOr<const Tree*> StringMember(const Location& within,
                                         const Tree& object,
                                         absl::string_view key);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_TREE_H_
