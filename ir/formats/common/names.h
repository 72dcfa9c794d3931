// How names and other text of the user's are spelt in files.

#ifndef GRAFT_IR_FORMATS_COMMON_NAMES_H_
#define GRAFT_IR_FORMATS_COMMON_NAMES_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "graft/ir/module.h"

namespace graft::formats {

// In double quotes, with JSON's escapes.
std::string Quote(absl::string_view text);
// Quotes all but identifiers.
std::string QuoteIfNeeded(absl::string_view text);
// The start of a long text, for a message.
std::string Excerpt(absl::string_view text);

// True for "%0", "%1" and so on, which stand for values with no name.
bool IsNumberedName(absl::string_view name);

// A name for each value of a function, unlike every other in its scope.
class ValueNames {
 public:
  explicit ValueNames(const Function& function) { NameBlock(function.body()); }

  // A value from outside the function, as a broken pass may leave, is "?".
  const std::string& operator[](Value value) const;

 private:
  void NameBlock(const Block& block);
  std::string TakeName(const std::string& wanted);

  absl::flat_hash_map<Value, std::string> names_;
  absl::flat_hash_set<std::string> in_scope_;
  absl::flat_hash_map<std::string, int> last_suffix_;
  int next_number_ = 0;
};

// A variable's declaration, as in "i in 0..N", or a run-time value's name.
std::string Declaration(const Index& variable);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_NAMES_H_
