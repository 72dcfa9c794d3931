#include "graft/rewrite/lowerings/random/expand_rng.h"

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/random/globals.h"

// No expression here builds ops in two of its operands, whose order C++ leaves
// to the compiler.

namespace graft {
namespace {

constexpr ElementType kU32 = ElementType::kU32;
constexpr ElementType kU64 = ElementType::kU64;

// Tensors of shape [blocks]: each holds one position of every Philox block.
using Lanes = std::vector<Value>;
// 128 bits as u32 words, least significant first.
using Words = std::array<Value, 4>;

Value HighWord(Value u64) { return Convert(ShiftRightLogical(u64, 32), kU32); }

Value JoinWords(Value low, Value high) {
  const Value shifted = ShiftLeft(Convert(high, kU64), 32);
  return shifted | Convert(low, kU64);
}

// 1 where `sum`, which is `addend` plus something, has wrapped.
Value Carry(Value sum, Value addend) { return Convert(Lt(sum, addend), kU32); }

Value WordOf(Value state, int i) {
  return Reshape(Slice(state, {i}, {i + 1}), Shape());
}

// Advances the state, and returns its old value as scalars.
Words TakeState(const Index& num_words, Builder& b) {
  const Type type = Type::Ranked(kU32, {4});
  const Value state = num_words.is_constant()
                          ? b.RngGetAndUpdateState(type, num_words.constant())
                          : b.Make({Opcode::kRngGetAndUpdateState,
                                    {b.IndexValue(num_words, kU64)},
                                    {},
                                    {type}});
  Words words;
  for (int i = 0; i < 4; ++i) words[i] = WordOf(state, 3 - i);
  return words;
}

// The state plus each block's number.
Words Counters(const Words& state, const Index& blocks, Builder& b) {
  Words counter;
  Value addend = b.Iota(Type::Ranked(kU32, {blocks}), 0);
  for (int i = 0; i < 4; ++i) {
    counter[i] = state[i] + addend;
    if (i < 3) addend = Carry(counter[i], state[i]);
    if (i == 0 && !ProveAtMost(blocks, int64_t{1} << 32)) {
      addend = addend + HighWord(b.Iota(Type::Ranked(kU64, {blocks}), 0));
    }
  }
  return counter;
}

Words Philox(Words c, Value seed) {
  constexpr uint32_t kMultiplier0 = 0xD2511F53;
  constexpr uint32_t kMultiplier1 = 0xCD9E8D57;
  Value k0 = Convert(seed, kU32);
  Value k1 = HighWord(seed);
  for (int round = 0; round < 10; ++round) {
    if (round > 0) {
      k0 = k0 + 0x9E3779B9;
      k1 = k1 + 0xBB67AE85;
    }
    c = {MultiplyHigh(c[2], kMultiplier1) ^ c[1] ^ k0, c[2] * kMultiplier1,
         MultiplyHigh(c[0], kMultiplier0) ^ c[3] ^ k1, c[0] * kMultiplier0};
  }
  return c;
}

// Multiples of 2^-24 in f32, or of 2^-53 in f64, from [0, 1).
Lanes UnitUniforms(const Words& words, ElementType element) {
  // Processors convert signed integers faster than unsigned ones.
  Lanes units;
  if (element == ElementType::kF64) {
    for (int i = 0; i < 4; i += 2) {
      const Value bits =
          ShiftRightLogical(JoinWords(words[i], words[i + 1]), 11);
      units.push_back(
          Convert(Convert(bits, ElementType::kI64), ElementType::kF64) *
          0x1p-53);
    }
  } else {
    for (Value word : words) {
      const Value bits = ShiftRightLogical(word, 8);
      units.push_back(
          Convert(Convert(bits, ElementType::kI32), ElementType::kF32) *
          0x1p-24);
    }
  }
  return units;
}

Lanes UniformFloats(const Lanes& units, Value low, Value high) {
  const Value a = Convert(low, units[0].element());
  const Value b = Convert(high, units[0].element());
  const Value span = b - a;
  const Value overflows =
      Eq(Abs(span), std::numeric_limits<double>::infinity());
  Lanes lanes;
  for (Value u : units) {
    const Value scaled = a + u * span;
    const Value from_a = a * (1 - u);
    const Value blended = from_a + b * u;
    const Value r = Convert(Select(overflows, blended, scaled), low.element());
    lanes.push_back(Select(Lt(r, high), r, low));
  }
  return lanes;
}

// Box and Muller's transform.
Lanes Normals(const Lanes& units, Value mean, Value deviation) {
  const Value a = Convert(mean, units[0].element());
  const Value b = Convert(deviation, units[0].element());
  Lanes lanes;
  for (size_t i = 0; i < units.size(); i += 2) {
    const Value radius = Sqrt(-2 * Log(1 - units[i]));
    const Value angle = 2 * std::numbers::pi * units[i + 1];
    for (Value direction : {Cos(angle), Sin(angle)}) {
      lanes.push_back(Convert(a + b * (radius * direction), mean.element()));
    }
  }
  return lanes;
}

// floor(draw * span / 2^64), for the 64-bit draw in two words.
Value ScaleDraw(Value low, Value high, Value span) {
  if (span.element() == kU64) return MultiplyHigh(JoinWords(low, high), span);
  const Value middle = high * span;
  const Value carry = Carry(middle + MultiplyHigh(low, span), middle);
  return MultiplyHigh(high, span) + carry;
}

Lanes UniformIntegers(const Words& words, Value a, Value b) {
  const int bytes = ByteWidth(a.element());
  const Value is_empty = Le(b, a);
  const Value difference = Convert(b - a, *TypeOfWidth(kUnsigned, bytes));
  const Value span =
      Convert(Select(is_empty, 0, difference), bytes == 8 ? kU64 : kU32);
  Lanes lanes;
  for (int i = 0; i < 4; i += 2) {
    const Value offset = ScaleDraw(words[i], words[i + 1], span);
    lanes.push_back(a + Convert(offset, a.element()));
  }
  return lanes;
}

// Lane j of block i becomes element i * lanes.size() + j.
Value Interleave(Lanes lanes, const Index& blocks, const Shape& shape) {
  for (Value& lane : lanes) lane = Reshape(lane, {blocks, 1});
  Value flat = Flatten(Concatenate(std::move(lanes), 1));
  const Index n = shape.NumElements();
  if (flat.shape().NumElements() != n) flat = Slice(flat, {0}, {n});
  return Reshape(flat, shape);
}

// ---- rng_bit_generator. Each algorithm advances the state, whose words are
// u64 scalars with the key first, and returns unsigned integers.

Value PhiloxBits(std::vector<Value>& state, const Type& type, Builder& b) {
  const bool is_wide = ByteWidth(type.element) == 8;
  const Index blocks = CeilDiv(type.shape.NumElements(), is_wide ? 2 : 4);
  const Value low = state[1];
  const Value high = state[state.size() == 3 ? 2 : 0];
  const Words first = {Convert(low, kU32), HighWord(low), Convert(high, kU32),
                       HighWord(high)};
  const Words words = Philox(Counters(first, blocks, b), state[0]);
  state[1] = low + b.IndexValue(blocks, kU64);
  if (state.size() == 3) state[2] = high + Convert(Lt(state[1], low), kU64);
  return Interleave(is_wide ? Lanes{JoinWords(words[0], words[1]),
                                    JoinWords(words[2], words[3])}
                            : Lanes(words.begin(), words.end()),
                    blocks, type.shape);
}

// Threefry2x32-20.
std::array<Value, 2> Threefry(Value counter, Value key) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  Value k[3] = {Convert(key, kU32), HighWord(key)};
  k[2] = k[0] ^ k[1] ^ 0x1BD11BDA;
  Value x = Convert(counter, kU32) + k[0];
  Value y = HighWord(counter) + k[1];
  for (int group = 1; group <= 5; ++group) {
    for (const int rotation : kRotations[(group - 1) % 2]) {
      x = x + y;
      const Value shifted = ShiftLeft(y, rotation);
      y = (shifted | ShiftRightLogical(y, 32 - rotation)) ^ x;
    }
    x = x + k[group % 3];
    y = y + (k[(group + 1) % 3] + group);
  }
  return {x, y};
}

// The axis along which a block's two words lie: the first of even size, or else
// the first of the largest. Symbolic sizes decide that only at run time.
struct PairingAxis {
  PairingAxis(const Shape& shape, Builder& b)
      : size(b.Constant(kU64, 1)), stride(size) {
    Index inner = 1;
    for (int d = shape.rank() - 1; d >= 0; --d) {
      const Value own = b.IndexValue(shape.dims()[d], kU64);
      const Value is_even = Eq(own & 1, 0);
      const Value is_largest = Ge(own, size);
      const Value wins = is_even | (is_largest & Ne(size & 1, 0));
      size = Select(wins, own, size);
      stride = Select(wins, b.IndexValue(inner, kU64), stride);
      inner = inner * shape.dims()[d];
    }
  }

  Value size;
  Value stride;
};

Value ThreefryBits(std::vector<Value>& state, const Type& type, Builder& b) {
  const Value count = b.IndexValue(type.shape.NumElements(), kU64);
  const Value position =
      b.Iota(Type::Ranked(kU64, {type.shape.NumElements()}), 0);
  const Value counter = state[1];
  if (ByteWidth(type.element) == 8) {
    const auto [low, high] = Threefry(counter + position, state[0]);
    state[1] = counter + count;
    return Reshape(JoinWords(low, high), type.shape);
  }
  const PairingAxis axis(type.shape, b);
  const Value pairs = (axis.size + 1) / 2;
  const Value row = position / axis.stride;
  const Value along = row % axis.size;
  const Value earlier_pairs = row / axis.size * pairs;
  const Value first_block = (earlier_pairs + along / 2) * axis.stride;
  const auto [even, odd] =
      Threefry(counter + (first_block + position % axis.stride), state[0]);
  state[1] = counter + count / axis.size * pairs;
  return Reshape(Select(Eq(along & 1, 0), even, odd), type.shape);
}

}  // namespace

Replacement ExpandRngBitGenerator(const Match& m, Builder& b) {
  const Op& op = m.root();
  const Type& type = op.result(1).type();
  std::vector<Value> state(op.operand(0).dims()[0].constant());
  for (int i = 0; i < std::ssize(state); ++i)
    state[i] = WordOf(op.operand(0), i);
  const bool is_threefry =
      op.attributes().GetString("rng_algorithm") == "THREE_FRY";
  const Value bits =
      Convert((is_threefry ? ThreefryBits : PhiloxBits)(state, type, b),
              *TypeOfWidth(kUnsigned, ByteWidth(type.element)));
  for (Value& word : state) word = Reshape(word, {1});
  return std::vector{Concatenate(std::move(state), 0),
                     BitcastConvert(bits, type.element)};
}

Replacement ExpandRng(const Match& m, Builder& b) {
  const Op& op = m.root();
  const Type& type = op.result().type();
  const bool is_normal =
      op.attributes().GetString("rng_distribution") == "NORMAL";
  const bool is_float = IsFloat(type.element);
  const int words_each = is_float && type.element != ElementType::kF64 ? 1 : 2;
  const Index n = type.shape.NumElements();
  const Index drawn = is_normal ? CeilDiv(n, 2) * 2 : n;
  const Index blocks = CeilDiv(n, 4 / words_each);

  const Global key = {std::string(kRngSeedName),
                      Tensor::IntegerScalar(kU64, 0)};
  GRAFT_ASSIGN_OR_RETURN(const Value seed, UseGlobal(key, b));
  const Words counters = Counters(TakeState(drawn * words_each, b), blocks, b);
  const Words words = Philox(counters, b.Load(seed, {}));

  const Value first = op.operand(0);
  const Value second = op.operand(1);
  if (!is_float) {
    return Interleave(UniformIntegers(words, first, second), blocks,
                      type.shape);
  }
  const auto distribute = is_normal ? Normals : UniformFloats;
  return Interleave(
      distribute(UnitUniforms(words, type.element), first, second), blocks,
      type.shape);
}

}  // namespace graft
