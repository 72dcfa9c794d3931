#include "graft/ir/attributes.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace graft {
namespace {

template <typename T>
const T& GetOrEmpty(const Attribute* attribute) {
  static const T* const empty = new T();
  const T* value = std::get_if<T>(attribute);
  return value != nullptr ? *value : *empty;
}

struct Hasher {
  template <typename T>
  size_t operator()(const T& value) const {
    return absl::HashOf(value);
  }
  size_t operator()(const Tensor& tensor) const {
    return absl::HashOf(
        tensor.element(),
        absl::string_view(tensor.As<char>().data(), tensor.bytes()));
  }
};

}  // namespace

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes&) = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes& Attributes::operator=(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) Set(entry.first, entry.second);
}

const Attribute* Attributes::Find(absl::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

void Attributes::Set(absl::string_view name, Attribute value) {
  const auto place =
      std::find_if(entries_.begin(), entries_.end(),
                   [&](const Entry& entry) { return entry.first >= name; });
  if (place != entries_.end() && place->first == name) {
    place->second = std::move(value);
  } else {
    entries_.emplace(place, name, std::move(value));
  }
}

void Attributes::Erase(absl::string_view name) {
  std::erase_if(entries_,
                [&](const Entry& entry) { return entry.first == name; });
}

bool Attributes::GetBool(absl::string_view name) const {
  return GetOrEmpty<bool>(Find(name));
}
int64_t Attributes::GetInt(absl::string_view name) const {
  return GetOrEmpty<int64_t>(Find(name));
}
const std::string& Attributes::GetString(absl::string_view name) const {
  return GetOrEmpty<std::string>(Find(name));
}
const std::vector<int64_t>& Attributes::GetInts(absl::string_view name) const {
  return GetOrEmpty<std::vector<int64_t>>(Find(name));
}
const std::vector<std::string>& Attributes::GetStrings(
    absl::string_view name) const {
  return GetOrEmpty<std::vector<std::string>>(Find(name));
}
const Index& Attributes::GetIndex(absl::string_view name) const {
  return GetOrEmpty<Index>(Find(name));
}
const std::vector<Index>& Attributes::GetIndexes(absl::string_view name) const {
  return GetOrEmpty<std::vector<Index>>(Find(name));
}
const Tensor& Attributes::GetTensor(absl::string_view name) const {
  return GetOrEmpty<Tensor>(Find(name));
}

void Attributes::ForEachIndex(
    absl::FunctionRef<void(const Index&)> visit) const {
  for (const Entry& entry : entries_) {
    if (const auto* index = std::get_if<Index>(&entry.second)) {
      visit(*index);
    } else if (const auto* list =
                   std::get_if<std::vector<Index>>(&entry.second)) {
      for (const Index& item : *list) visit(item);
    }
  }
}

Attributes Attributes::Substitute(const Substitution& substitution) const {
  Attributes result = *this;
  for (Entry& entry : result.entries_) {
    if (auto* index = std::get_if<Index>(&entry.second)) {
      *index = index->Substitute(substitution);
    } else if (auto* list = std::get_if<std::vector<Index>>(&entry.second)) {
      for (Index& item : *list) item = item.Substitute(substitution);
    }
  }
  return result;
}

size_t Attributes::Hash() const {
  size_t hash = 0;
  for (const Entry& entry : entries_)
    hash = absl::HashOf(hash, std::visit(Hasher(), entry.second));
  return hash;
}

bool operator==(const Attributes& a, const Attributes& b) {
  return a.entries_ == b.entries_;
}

}  // namespace graft
