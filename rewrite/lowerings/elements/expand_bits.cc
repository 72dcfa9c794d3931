#include "graft/rewrite/lowerings/elements/expand_bits.h"

#include <cstdint>
#include <limits>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/bits.h"

// No expression here builds ops in two of its operands, whose order C++ leaves
// to the compiler.

namespace graft {
namespace {

uint64_t Bit(int64_t position) { return uint64_t{1} << position; }

// Rounds to nearest even. A carry goes on into the exponent.
Value DropLowBits(Value bits, int64_t count) {
  const Value is_odd = ShiftRightLogical(bits, count) & 1;
  const Value raised = bits + (is_odd + (Bit(count - 1) - 1));
  return raised & (SignBit(bits.element()) - Bit(count));
}

// ---- A tensor as a list of words: unsigned integers that each hold a bool, a
// real element or a part of a complex one.

int WordWidth(ElementType type) { return BitWidth(RealPartOf(type)); }

Value ToWords(Value x) {
  if (x.element() == ElementType::kBool)
    return Convert(Flatten(x), ElementType::kU8);
  if (!IsComplex(x.element())) return BitsOf(Flatten(x));
  const Value column = Reshape(x, {x.shape().NumElements(), 1});
  return BitsOf(Flatten(Concatenate({Real(column), Imag(column)}, 1)));
}

Value FromWords(Value words, const Type& type) {
  if (type.element == ElementType::kBool)
    return Reshape(Ne(words & 1, 0), type.shape);
  const Value reals = BitcastConvert(words, RealPartOf(type.element));
  if (!IsComplex(type.element)) return Reshape(reals, type.shape);
  const Index count = type.shape.NumElements();
  const Value pairs = Reshape(reals, {count, 2});
  const Value real = Slice(pairs, {0, 0}, {count, 1});
  return Reshape(Complex(real, Slice(pairs, {0, 1}, {count, 2})), type.shape);
}

}  // namespace

// Read as unsigned, a negative factor is too large by 2^width.
Replacement ExpandMulhi(const Match& m, Builder& /*b*/) {
  const Value x = m.root().operand(0);
  const Value y = m.root().operand(1);
  if (IsUnsigned(x.element())) return MultiplyHigh(x, y);
  if (x.element() == ElementType::kI128) return Decline("i128 is too wide");
  const Value x_bits = BitsOf(x);
  Value high = BitcastConvert(MultiplyHigh(x_bits, BitsOf(y)), x.element());
  high = high - Select(Lt(x, 0), y, 0);
  return high - Select(Lt(y, 0), x, 0);
}

Replacement ExpandNextAfter(const Match& m, Builder& /*b*/) {
  const Value from = m.root().operand(0);
  const Value to = m.root().operand(1);
  const Value bits = BitsOf(from);
  const Value rises = Lt(from, to);
  const Value moves = rises | Gt(from, to);
  const Value grows = Eq(rises, Gt(from, 0));
  const Value larger = bits + 1;
  const Value step = Select(grows, larger, bits - 1);
  const Value least = (BitsOf(to) & SignBit(to.element())) | 1;
  const Value next =
      BitcastConvert(Select(Eq(from, 0), least, step), to.element());
  return Select(moves, next, Select(Eq(from, from), to, from));
}

Replacement ExpandReducePrecision(const Match& m, Builder& /*b*/) {
  const Value x = m.root().operand(0);
  const FloatFormat own = FormatOf(x.element());
  const FloatFormat format = {m.root().attributes().GetInt("exponent_bits"),
                              m.root().attributes().GetInt("mantissa_bits")};
  const Value bits = BitsOf(x);
  Value size = bits & (SignBit(x.element()) - 1);
  if (format.mantissa_bits < own.mantissa_bits) {
    size = DropLowBits(size, own.mantissa_bits - format.mantissa_bits);
  }
  if (format.exponent_bits < own.exponent_bits) {
    const uint64_t bias = Bit(own.exponent_bits - 1) - 1;
    const uint64_t reach = Bit(format.exponent_bits - 1) - 1;
    const Value exponent = ShiftRightLogical(size, own.mantissa_bits);
    size = Select(Gt(exponent, bias + reach),
                  (2 * bias + 1) << own.mantissa_bits, size);
    size = Select(Le(exponent, bias - reach), 0, size);
  }
  const Value rounded =
      BitcastConvert(size | (bits & SignBit(x.element())), x.element());
  // A format with no mantissa has no NaN.
  const Operand for_nan =
      format.mantissa_bits > 0
          ? Operand(x)
          : Operand(std::numeric_limits<double>::infinity());
  return Select(Eq(x, x), rounded, for_nan);
}

Replacement ExpandReinterpret(const Match& m, Builder& b) {
  const Value x = m.root().operand(0);
  const Type& type = m.root().result().type();
  const int from = WordWidth(x.element());
  const int to = WordWidth(type.element);
  const ElementType word = UnsignedLike(RealPartOf(type.element));
  Value words = ToWords(x);
  if (from > to) {
    const Type pieces =
        Type::Ranked(words.element(), {words.dims()[0], from / to});
    const Value copies = BroadcastInDim(words, pieces.shape, {0});
    words = Flatten(
        Convert(ShiftRightLogical(copies, b.Iota(pieces, 1) * to), word));
  } else if (from < to) {
    const Index count =
        type.shape.NumElements() * (BitWidth(type.element) / to);
    const Value pieces = Convert(Reshape(words, {count, to / from}), word);
    words = ReduceWith(Opcode::kOr,
                       ShiftLeft(pieces, b.Iota(pieces.type(), 1) * from), {1});
  }
  return FromWords(words, type);
}

}  // namespace graft
