// The types of a tensor's elements.

#ifndef GRAFT_IR_ELEMENT_TYPE_H_
#define GRAFT_IR_ELEMENT_TYPE_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace graft {

// A number is the width in bits. C64 and C128 are pairs of F32 and of F64.
enum class ElementType : uint8_t {
  kBool,  // One byte, 0 or 1.
  kI8,
  kI16,
  kI32,
  kI64,
  kI128,  // For scalars inside a program only, such as the RNG counter.
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kC64,
  kC128,
};
inline constexpr int kNumElementTypes = 16;

// A set of families of element types.
using TypeClasses = uint8_t;
inline constexpr TypeClasses kBools = 1;
inline constexpr TypeClasses kSigned = 2;
inline constexpr TypeClasses kUnsigned = 4;
inline constexpr TypeClasses kFloats = 8;
inline constexpr TypeClasses kComplexes = 16;
inline constexpr TypeClasses kIntegers = kSigned | kUnsigned;
inline constexpr TypeClasses kReals = kIntegers | kFloats;
inline constexpr TypeClasses kInexact = kFloats | kComplexes;
inline constexpr TypeClasses kNumbers = kReals | kComplexes;
inline constexpr TypeClasses kAnyType = kNumbers | kBools;

TypeClasses ClassOf(ElementType type);
int ByteWidth(ElementType type);
// 1 for bool.
inline int BitWidth(ElementType type) {
  return type == ElementType::kBool ? 1 : 8 * ByteWidth(type);
}
// "f32", "bool", ...
absl::string_view NameOf(ElementType type);
std::optional<ElementType> ElementTypeNamed(absl::string_view name);

inline bool IsSigned(ElementType t) { return ClassOf(t) == kSigned; }
inline bool IsUnsigned(ElementType t) { return ClassOf(t) == kUnsigned; }
inline bool IsInteger(ElementType t) { return (ClassOf(t) & kIntegers) != 0; }
inline bool IsFloat(ElementType t) { return ClassOf(t) == kFloats; }
inline bool IsComplex(ElementType t) { return ClassOf(t) == kComplexes; }
inline bool IsHalf(ElementType t) {
  return t == ElementType::kF16 || t == ElementType::kBF16;
}

// f32 for c64, f64 for c128, and otherwise `type`.
ElementType RealPartOf(ElementType type);
// The widths of a binary float's fields.
struct FloatFormat {
  int64_t exponent_bits;
  int64_t mantissa_bits;  // Without the leading 1.
};
FloatFormat FormatOf(ElementType float_type);

// The type of that family and width, if there is one. Two bytes give f16.
std::optional<ElementType> TypeOfWidth(TypeClasses family, int bytes);

}  // namespace graft

#endif  // GRAFT_IR_ELEMENT_TYPE_H_
