#include "graft/ir/half.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace graft {
namespace {

struct Format {
  explicit Format(ElementType type)
      : fraction_bits(type == ElementType::kF16 ? 10 : 7),
        min_exponent(type == ElementType::kF16 ? -14 : -126),
        infinity(0x7FFF >> fraction_bits << fraction_bits) {}

  int fraction_bits;
  int min_exponent;
  int infinity;
};

}  // namespace

uint16_t HalfFromDouble(ElementType type, double value) {
  const Format format(type);
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value))
    return sign | format.infinity | 1 << (format.fraction_bits - 1);
  if (std::isinf(value)) return sign | format.infinity;
  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  // The leading 1, and any carry from rounding, add into the exponent field.
  const auto significand = static_cast<int>(std::nearbyint(
      std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const int magnitude =
      ((exponent - format.min_exponent) << format.fraction_bits) + significand;
  return sign | std::min(magnitude, format.infinity);
}

double HalfToDouble(ElementType type, uint16_t bits) {
  const Format format(type);
  const int magnitude = bits & 0x7FFF;
  const int steps = std::max((magnitude >> format.fraction_bits) - 1, 0);
  double value = std::ldexp(magnitude - (steps << format.fraction_bits),
                            format.min_exponent + steps - format.fraction_bits);
  if (magnitude == format.infinity)
    value = std::numeric_limits<double>::infinity();
  if (magnitude > format.infinity)
    value = std::numeric_limits<double>::quiet_NaN();
  return bits == magnitude ? value : -value;
}

}  // namespace graft
