#include "graft/rewrite/lowerings/bits.h"

namespace graft {

ElementType UnsignedLike(ElementType type) {
  return *TypeOfWidth(kUnsigned, ByteWidth(type));
}

uint64_t SignBit(ElementType type) {
  return uint64_t{1} << (BitWidth(type) - 1);
}

Value BitsOf(Value x) { return BitcastConvert(x, UnsignedLike(x.element())); }

// Its bits, with all but the sign flipped if it is negative.
Value TotalOrderKey(Value x) {
  const int bytes = ByteWidth(x.element());
  const Value bits = BitcastConvert(x, *TypeOfWidth(kSigned, bytes));
  return bits ^ ShiftRightLogical(ShiftRightArithmetic(bits, 8 * bytes - 1), 1);
}

}  // namespace graft
