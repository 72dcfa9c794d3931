#include "graft/ir/element_type.h"

#include <array>

namespace graft {
namespace {

struct Row {
  absl::string_view name;
  TypeClasses family;
  int bytes;
};

constexpr std::array<Row, kNumElementTypes> kRows = {{
    {"bool", kBools, 1},
    {"i8", kSigned, 1},
    {"i16", kSigned, 2},
    {"i32", kSigned, 4},
    {"i64", kSigned, 8},
    {"i128", kSigned, 16},
    {"u8", kUnsigned, 1},
    {"u16", kUnsigned, 2},
    {"u32", kUnsigned, 4},
    {"u64", kUnsigned, 8},
    {"f16", kFloats, 2},
    {"bf16", kFloats, 2},
    {"f32", kFloats, 4},
    {"f64", kFloats, 8},
    {"c64", kComplexes, 8},
    {"c128", kComplexes, 16},
}};

const Row& RowOf(ElementType type) { return kRows[static_cast<int>(type)]; }

}  // namespace

TypeClasses ClassOf(ElementType type) { return RowOf(type).family; }
int ByteWidth(ElementType type) { return RowOf(type).bytes; }
absl::string_view NameOf(ElementType type) { return RowOf(type).name; }

std::optional<ElementType> ElementTypeNamed(absl::string_view name) {
  for (int i = 0; i < kNumElementTypes; ++i) {
    if (kRows[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

ElementType RealPartOf(ElementType type) {
  if (type == ElementType::kC64) return ElementType::kF32;
  return type == ElementType::kC128 ? ElementType::kF64 : type;
}

FloatFormat FormatOf(ElementType float_type) {
  const int exponent_bits = float_type == ElementType::kF16   ? 5
                            : float_type == ElementType::kF64 ? 11
                                                              : 8;
  return {exponent_bits, BitWidth(float_type) - 1 - exponent_bits};
}

std::optional<ElementType> TypeOfWidth(TypeClasses family, int bytes) {
  for (int i = 0; i < kNumElementTypes; ++i) {
    if (kRows[i].family == family && kRows[i].bytes == bytes) {
      return static_cast<ElementType>(i);
    }
  }
  return std::nullopt;
}

}  // namespace graft
