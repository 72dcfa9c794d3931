// The named compile-time parameters of an op.

#ifndef GRAFT_IR_ATTRIBUTES_H_
#define GRAFT_IR_ATTRIBUTES_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "graft/ir/index.h"
#include "graft/ir/tensor.h"

namespace graft {

using Attribute =
    std::variant<bool, int64_t, std::string, std::vector<int64_t>,
                 std::vector<std::string>, Index, std::vector<Index>, Tensor>;

// Kept sorted by name. The special members are out of line because they are
// large and nearly every file would instantiate them.
class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes();
  Attributes(std::initializer_list<Entry> entries);
  Attributes(const Attributes&);
  Attributes(Attributes&&) noexcept;
  Attributes& operator=(const Attributes&);
  Attributes& operator=(Attributes&&) noexcept;
  ~Attributes();

  const std::vector<Entry>& entries() const { return entries_; }
  const Attribute* Find(absl::string_view name) const;
  bool Has(absl::string_view name) const { return Find(name) != nullptr; }
  void Set(absl::string_view name, Attribute value);
  void Erase(absl::string_view name);

  // An absent attribute reads as false, 0 or empty.
  bool GetBool(absl::string_view name) const;
  int64_t GetInt(absl::string_view name) const;
  const std::string& GetString(absl::string_view name) const;
  const std::vector<int64_t>& GetInts(absl::string_view name) const;
  const std::vector<std::string>& GetStrings(absl::string_view name) const;
  const Index& GetIndex(absl::string_view name) const;
  const std::vector<Index>& GetIndexes(absl::string_view name) const;
  const Tensor& GetTensor(absl::string_view name) const;

  void ForEachIndex(absl::FunctionRef<void(const Index&)> visit) const;
  Attributes Substitute(const Substitution& substitution) const;

  size_t Hash() const;
  friend bool operator==(const Attributes& a, const Attributes& b);

 private:
  std::vector<Entry> entries_;
};

}  // namespace graft

#endif  // GRAFT_IR_ATTRIBUTES_H_
