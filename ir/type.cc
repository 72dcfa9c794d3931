#include "graft/ir/type.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace graft {

Shape Shape::Static(absl::Span<const int64_t> dims) {
  return Shape(std::vector<Index>(dims.begin(), dims.end()));
}

Shape Shape::Unranked(absl::string_view name) {
  Shape shape;
  shape.name_ = std::string(name);
  return shape;
}

Index Shape::NumElements() const {
  return is_ranked() ? Product(dims_) : Index::Symbol(name_);
}

std::optional<std::vector<int64_t>> Shape::StaticDims() const {
  if (!is_ranked()) return std::nullopt;
  std::vector<int64_t> dims;
  for (const Index& dim : dims_) {
    if (!dim.is_constant()) return std::nullopt;
    dims.push_back(dim.constant());
  }
  return dims;
}

Shape Shape::Substitute(const Substitution& substitution) const {
  if (!is_ranked()) {
    const auto found = substitution.find(name_);
    const Atom* other =
        found == substitution.end() ? nullptr : found->second.AsAtom();
    return other != nullptr && other->is_named() ? Unranked(other->name)
                                                 : *this;
  }
  Shape result = *this;
  for (Index& dim : result.dims_) dim = dim.Substitute(substitution);
  return result;
}

std::string Shape::ToString() const {
  if (!is_ranked()) return absl::StrCat("[*", name_, "]");
  const auto format = [](std::string* out, const Index& dim) {
    *out += dim.ToString();
  };
  return absl::StrCat("[", absl::StrJoin(dims_, ", ", format), "]");
}

std::string Type::ToString() const {
  const std::string tensor = absl::StrCat(NameOf(element), shape.ToString());
  return is_buffer ? absl::StrCat("buffer<", tensor, ">") : tensor;
}

std::string ListTypes(absl::Span<const Type> types) {
  const auto format = [](std::string* out, const Type& type) {
    *out += type.ToString();
  };
  return absl::StrCat("(", absl::StrJoin(types, ", ", format), ")");
}

}  // namespace graft
