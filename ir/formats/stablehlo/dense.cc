#include "graft/ir/formats/stablehlo/dense.h"

#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/stablehlo/scanner.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint8_t kNotADigit = 0xF0;
constexpr std::array<uint8_t, 256> kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kNotADigit);
  for (uint8_t i = 0; i < 16; ++i) {
    digits["0123456789abcdef"[i]] = digits["0123456789ABCDEF"[i]] = i;
  }
  return digits;
}();

absl::StatusOr<Tensor> DecodeHex(absl::string_view digits) {
  const auto size = static_cast<int64_t>(digits.size() / 2);
  GRAFT_ASSIGN_OR_RETURN(Tensor bytes,
                         Tensor::Allocate(ElementType::kU8, {size}));
  const auto* from = reinterpret_cast<const uint8_t*>(digits.data());
  uint8_t seen = 0;
  for (uint8_t& byte : bytes.As<uint8_t>()) {
    const uint8_t high = kHexDigits[*from++];
    const uint8_t low = kHexDigits[*from++];
    seen |= high | low;
    byte = high << 4 | low;
  }
  if ((seen & kNotADigit) != 0 || digits.size() % 2 != 0) {
    return Invalid("the constant is not a string of hexadecimal bytes");
  }
  return bytes;
}

absl::StatusOr<Tensor> UnpackBits(const Tensor& bytes, const TensorType& type) {
  GRAFT_ASSIGN_OR_RETURN(Tensor bools,
                         Tensor::Allocate(type.element, type.dims));
  const absl::Span<uint8_t> from = bytes.As<uint8_t>();
  const absl::Span<uint8_t> to = bools.As<uint8_t>();
  for (size_t i = 0; i < to.size(); ++i) to[i] = from[i / 8] >> i % 8 & 1;
  return bools;
}

absl::StatusOr<Tensor> ReadHex(absl::string_view digits, const TensorType& type,
                               int64_t count) {
  GRAFT_ASSIGN_OR_RETURN(const Tensor bytes, DecodeHex(digits));
  const int width = ByteWidth(type.element);
  if (type.element == ElementType::kBool) {
    // Older writers pack eight to a byte, and only the length tells.
    if (bytes.size() != count && bytes.size() == (count + 7) / 8) {
      return UnpackBits(bytes, type);
    }
    for (uint8_t& byte : bytes.As<uint8_t>()) byte = byte != 0;
  }
  if (bytes.size() == count * width) {
    return bytes.Reinterpret(type.element, type.dims);
  }
  if (bytes.size() == width) return bytes.Reinterpret(type.element, {});
  return Invalid("the constant has ", bytes.size(),
                 " bytes, but its type needs ", count * width);
}

// MLIR's integers are signless, so an i8 may be written -128 to 255.
std::optional<absl::int128> ReadInteger(absl::string_view word, int bits) {
  const bool is_negative = absl::ConsumePrefix(&word, "-");
  uint64_t magnitude = 0;
  if (!(absl::ConsumePrefix(&word, "0x")
            ? absl::SimpleHexAtoi(word, &magnitude)
            : absl::SimpleAtoi(word, &magnitude))) {
    return std::nullopt;
  }
  const absl::int128 value = is_negative ? -absl::int128(magnitude) : magnitude;
  const absl::int128 range = absl::int128(1) << bits;
  if (value < -range / 2 || value >= range) return std::nullopt;
  return value;
}

// Nested lists of numbers. Complex elements are filled as pairs of reals.
class LiteralReader {
 public:
  LiteralReader(absl::string_view text, const Tensor& tensor)
      : in_(text),
        tensor_(tensor),
        parts_(tensor.Reinterpret(
            RealPartOf(tensor.element()),
            {tensor.size() * (IsComplex(tensor.element()) ? 2 : 1)})) {}

  absl::StatusOr<Tensor> Read() {
    Dimension(0);
    if (!in_.AtEnd()) in_.FailExpecting("'>'");
    if (!error_.ok()) return error_;
    if (!in_.ok()) return ShapeError(tensor_.type());
    return tensor_;
  }

  static absl::Status ShapeError(const Type& type) {
    return Invalid("the constant's elements don't form a ", type.ToString());
  }

 private:
  void Dimension(int axis) {
    if (axis == tensor_.rank()) return Element();
    in_.Expect("[");
    for (int64_t i = 0; i < tensor_.dims()[axis] && in_.ok(); ++i) {
      if (i > 0) in_.Expect(",");
      Dimension(axis + 1);
    }
    in_.Expect("]");
  }

  void Element() {
    if (!IsComplex(tensor_.element())) return Part();
    in_.Expect("(");
    Part();
    in_.Expect(",");
    Part();
    in_.Expect(")");
  }

  void Part() {
    const absl::string_view word = in_.Word();
    if (in_.ok() && !Store(word, next_++)) {
      error_.Update(Invalid("'", word, "' is not a value of the type ",
                            NameOf(parts_.element())));
    }
  }

  bool Store(absl::string_view word, int64_t i) {
    const ElementType element = parts_.element();
    if (IsFloat(element) && !absl::StartsWith(word, "0x")) {
      double real = 0;
      if (!absl::SimpleAtod(word, &real)) return false;
      parts_.SetReal(i, real);
      return true;
    }
    const int width = ByteWidth(element);
    const bool is_bool = element == ElementType::kBool;
    if (is_bool && word == "true") word = "1";
    if (is_bool && word == "false") word = "0";
    const std::optional<absl::int128> value =
        ReadInteger(word, is_bool ? 1 : 8 * width);
    if (!value || (*value < 0 && !IsSigned(element))) return false;
    // An integer, or the bits of a float.
    const uint64_t bits = absl::Int128Low64(*value);
    std::memcpy(parts_.data() + i * width, &bits, width);
    return true;
  }

  Scanner in_;
  Tensor tensor_;
  Tensor parts_;
  int64_t next_ = 0;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<Tensor> ReadResource(absl::string_view blob,
                                    const TensorType& type) {
  // "0x", and four bytes that give an alignment.
  constexpr size_t kHeader = 10;
  if (blob.size() < kHeader) {
    return Invalid(
        "the constant's elements are not in the text; print the module without "
        "eliding large constants");
  }
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(type.element, type.dims));
  return ReadHex(blob.substr(kHeader), type, bytes / ByteWidth(type.element));
}

absl::StatusOr<Tensor> ReadDense(absl::string_view elements,
                                 const TensorType& type) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(type.element, type.dims));
  const int64_t count = bytes / ByteWidth(type.element);
  elements = absl::StripAsciiWhitespace(elements);
  if (absl::ConsumePrefix(&elements, "\"0x")) {
    return ReadHex(absl::StripSuffix(elements, "\""), type, count);
  }
  if (elements.empty() && count == 0) {
    return Tensor::Allocate(type.element, type.dims);
  }
  const bool is_splat = !absl::StartsWith(elements, "[");
  if (!is_splat && count > static_cast<int64_t>(elements.size())) {
    return LiteralReader::ShapeError(type.ToType());
  }
  GRAFT_ASSIGN_OR_RETURN(
      const Tensor tensor,
      Tensor::Allocate(type.element,
                       is_splat ? std::vector<int64_t>() : type.dims));
  return LiteralReader(elements, tensor).Read();
}

}  // namespace graft::stablehlo
