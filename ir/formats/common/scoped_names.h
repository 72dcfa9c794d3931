// A symbol table with nested scopes.

#ifndef GRAFT_IR_FORMATS_COMMON_SCOPED_NAMES_H_
#define GRAFT_IR_FORMATS_COMMON_SCOPED_NAMES_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace graft::formats {

template <typename T>
class ScopedNames {
 public:
  // Hides any earlier entry of that name.
  void Add(absl::string_view name, T value) {
    int& newest = newest_.try_emplace(name, kNone).first->second;
    entries_.push_back({std::string(name), std::move(value), newest});
    newest = mark() - 1;
  }

  // Null unless the name was added after the mark `since` was taken.
  const T* Find(absl::string_view name, int since = 0) const {
    const auto found = newest_.find(name);
    if (found == newest_.end() || found->second < since) return nullptr;
    return &entries_[found->second].value;
  }

  int mark() const { return static_cast<int>(entries_.size()); }
  void ForgetSince(int since) {
    for (; mark() > since; entries_.pop_back()) {
      newest_[entries_.back().name] = entries_.back().hidden;
    }
  }

  void AppendNames(std::vector<absl::string_view>& names) const {
    for (const Entry& entry : entries_) names.push_back(entry.name);
  }

 private:
  static constexpr int kNone = -1;
  struct Entry {
    std::string name;
    T value;
    int hidden;
  };

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, int> newest_;
};

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_SCOPED_NAMES_H_
