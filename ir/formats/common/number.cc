#include "graft/ir/formats/common/number.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/half.h"
#include "graft/ir/status.h"

namespace graft::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

uint64_t GetBits(const Tensor& tensor, int64_t i) {
  const int width = ByteWidth(tensor.element());
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.data() + i * width, width);
  return bits;
}

void SetBits(Tensor& tensor, int64_t i, uint64_t bits) {
  const int width = ByteWidth(tensor.element());
  std::memcpy(tensor.data() + i * width, &bits, width);
}

uint64_t QuietNan(ElementType type, bool negative) {
  uint64_t bits = 0x7FF8000000000000;
  if (type == ElementType::kF32) bits = 0x7FC00000;
  if (type == ElementType::kBF16) bits = 0x7FC0;
  if (type == ElementType::kF16) bits = 0x7E00;
  return negative ? bits | uint64_t{1} << (8 * ByteWidth(type) - 1) : bits;
}

template <typename Float>
std::string ShortestDigits(Float value) {
  std::array<char, 32> buffer{};
  char* const begin = buffer.data();
  std::string text(begin,
                   std::to_chars(begin, begin + buffer.size(), value).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// The number with the fewest digits that rounds to the same half.
double ShortestHalf(ElementType type, double value) {
  for (int digits = 1;; ++digits) {
    double rounded = 0;
    if (absl::SimpleAtod(absl::StrFormat("%.*g", digits, value), &rounded) &&
        HalfFromDouble(type, rounded) == HalfFromDouble(type, value)) {
      return rounded;
    }
  }
}

std::string PrintFloat(const Tensor& tensor, int64_t i) {
  const DefaultFloatMode float_mode;
  const ElementType type = tensor.element();
  const double value = tensor.GetReal(i);
  if (std::isnan(value)) {
    const uint64_t bits = GetBits(tensor, i);
    if (bits == QuietNan(type, /*negative=*/false)) return "nan";
    if (bits == QuietNan(type, /*negative=*/true)) return "-nan";
    return absl::StrFormat("0x%X", bits);
  }
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (type == ElementType::kF32) {
    return ShortestDigits(static_cast<float>(value));
  }
  return ShortestDigits(IsHalf(type) ? ShortestHalf(type, value) : value);
}

absl::Status DoesNotFit(absl::string_view text, ElementType type) {
  return Invalid(Excerpt(text), " does not fit ", NameOf(type));
}

absl::Status ReadFloatBits(absl::string_view text, Tensor& tensor, int64_t i) {
  uint64_t bits = 0;
  if (absl::SimpleHexAtoi(text, &bits)) {
    SetBits(tensor, i, bits);
    if (GetBits(tensor, i) == bits) return absl::OkStatus();
  }
  return DoesNotFit(text, tensor.element());
}

absl::Status ReadFloat(absl::string_view text, Tensor& tensor, int64_t i) {
  const ElementType type = tensor.element();
  if (absl::StartsWith(text, "0x")) return ReadFloatBits(text, tensor, i);
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) {
    return Invalid("'", Excerpt(text), "' is not a number");
  }
  if (std::isnan(value)) {
    SetBits(tensor, i, QuietNan(type, text.front() == '-'));
    return absl::OkStatus();
  }
  // Going through a double would round twice.
  float single = 0;
  if (type == ElementType::kF32 && absl::SimpleAtof(text, &single)) {
    value = single;
  }
  tensor.SetReal(i, value);
  if (std::isinf(tensor.GetReal(i)) &&
      text.find_first_of("iI") == absl::string_view::npos) {
    return DoesNotFit(text, type);
  }
  return absl::OkStatus();
}

std::optional<absl::int128> ParseInteger(absl::string_view text) {
  absl::int128 integer = 0;
  if (absl::SimpleAtoi(text, &integer)) return integer;
  if (absl::StartsWith(text, "0x")) {
    if (absl::SimpleHexAtoi(text, &integer)) return integer;
    return std::nullopt;
  }
  // As in 1e6 or 3.0, as far as a double counts exactly.
  double real = 0;
  if (absl::SimpleAtod(text, &real) && std::abs(real) < 0x1p53 &&
      real == std::floor(real)) {
    return static_cast<int64_t>(real);
  }
  return std::nullopt;
}

}  // namespace

std::string PrintNumber(const Tensor& tensor, int64_t i) {
  if (IsFloat(tensor.element())) return PrintFloat(tensor, i);
  const absl::int128 value = tensor.GetInteger(i);
  if (IsInteger(tensor.element())) return absl::StrFormat("%d", value);
  return value != 0 ? "true" : "false";
}

absl::Status ReadNumber(absl::string_view text, Tensor& tensor, int64_t i) {
  const ElementType type = tensor.element();
  if (IsFloat(type)) return ReadFloat(text, tensor, i);
  std::optional<absl::int128> value = ParseInteger(text);
  if (type == ElementType::kBool && (text == "true" || text == "false")) {
    value = text == "true" ? 1 : 0;
  }
  if (!value) {
    return Invalid("'", Excerpt(text), "' is not a value of ", NameOf(type));
  }
  tensor.SetInteger(i, *value);
  return tensor.GetInteger(i) == *value ? absl::OkStatus()
                                        : DoesNotFit(text, type);
}

}  // namespace graft::formats
