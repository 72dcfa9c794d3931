#include "graft/backends/printer/literals.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace graft {

int64_t LanesOf(const Type& type) {
  return type.shape.NumElements().constant();
}

std::string SourceType(const Type& type) {
  if (type.is_scalar()) return std::string(NameOf(type.element));
  return absl::StrCat("Vec<", NameOf(type.element), ", ", LanesOf(type), ">");
}

std::string SourceLiteral(const Tensor& scalar) {
  static_assert(std::endian::native == std::endian::little);
  std::array<uint64_t, 2> words = {};
  std::memcpy(words.data(), scalar.data(), scalar.bytes());
  if (scalar.element() == ElementType::kI128) {
    return absl::StrCat("MakeI128(0x", absl::Hex(words[1]), ", 0x",
                        absl::Hex(words[0]), ")");
  }
  // Where it is exact, a plain number saves the compiler a call.
  const absl::string_view type = NameOf(scalar.element());
  if (IsInteger(scalar.element())) {
    return absl::StrCat(type, "(0x", absl::Hex(words[0]), ")");
  }
  if (IsFloat(scalar.element()) && scalar.bytes() >= 4 &&
      (std::isnormal(scalar.GetReal(0)) || words[0] == 0)) {
    return absl::StrFormat("%s(%a)", type, scalar.GetReal(0));
  }
  return absl::StrCat("FromBits<", type, ">(0x", absl::Hex(words[0]), ")");
}

std::string SourceZero(const Type& type) {
  return SplatTo(type, SourceLiteral(Tensor::IntegerScalar(type.element, 0)));
}

std::string SplatTo(const Type& type, absl::string_view scalar) {
  if (type.is_scalar()) return std::string(scalar);
  return absl::StrCat("Splat<", LanesOf(type), ">(", scalar, ")");
}

}  // namespace graft
