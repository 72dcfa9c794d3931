#include "graft/rewrite/lowerings/sorting/sort_items.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "graft/ir/combiner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/bits.h"

namespace graft {
namespace {

uint64_t Ones(int bits) { return bits == 0 ? 0 : ~uint64_t{0} >> (64 - bits); }

}  // namespace

void RequireSortableLength(const Op& op, const Index& length, Builder& b) {
  if (ProveAtMost(length, kMaxSortedLength)) return;
  b.function().Require(
      {.kind = Requirement::kAtMost,
       .a = length,
       .b = kMaxSortedLength,
       .message = absl::StrCat(op.info().name, ": the axis is too long"),
       .location = op.location()});
}

Item SelectItem(Value condition, const Item& on_true, const Item& on_false) {
  Item item;
  for (size_t i = 0; i < on_true.size(); ++i) {
    item.push_back(Select(condition, on_true[i], on_false[i]));
  }
  return item;
}

Value ItemOrder::Precedes(const Item& a, const Item& b) const {
  Value precedes = Lt(a.back(), b.back());
  if (less) {
    const auto a_keys = absl::MakeConstSpan(a).first(a.size() - 1);
    const auto b_keys = absl::MakeConstSpan(b).first(b.size() - 1);
    const Value is_less = less(a_keys, b_keys);
    const Value is_greater = less(b_keys, a_keys);
    const Value has_padding = Eq(Maximum(a.back(), b.back()), kMaxSortedLength);
    return Select(has_padding | Not(is_less | is_greater), precedes, is_less);
  }
  for (size_t i = a.size() - 1; i-- > 0;) {
    const Value wins_tie = Eq(a[i], b[i]) & precedes;
    precedes = Lt(a[i], b[i]) | wins_tie;
  }
  return precedes;
}

Item ItemOrder::Least(const Item& a, const Item& b) const {
  if (!less && a.size() == 1) return {Minimum(a[0], b[0])};
  return SelectItem(Precedes(b, a), b, a);
}

void ItemOrder::Exchange(Item& low, Item& high) const {
  if (!less && low.size() == 1) {
    const Value least = Minimum(low[0], high[0]);
    high[0] = Maximum(std::exchange(low[0], least), high[0]);
    return;
  }
  const Value swaps = Precedes(high, low);
  Item least = SelectItem(swaps, high, low);
  high = SelectItem(swaps, low, high);
  low = std::move(least);
}

Item ItemOrder::Padding(Builder& b) const {
  Item item;
  for (const ElementType word : words) {
    item.push_back(b.Constant(*IdentityOf(Opcode::kMinimum, word)));
  }
  return item;
}

int ItemOrder::bytes() const {
  int bytes = 0;
  for (const ElementType word : words) bytes += ByteWidth(word);
  return bytes;
}

Packing::Field Packing::Field::Key(ElementType type, bool descending) {
  const int bits = BitWidth(type);
  return {type, bits,
          (IsSigned(type) ? SignBit(type) : 0) ^ (descending ? Ones(bits) : 0)};
}

Packing::Field Packing::Field::Position(const Index& length) {
  const auto last = static_cast<uint64_t>(std::clamp<int64_t>(
      ConstantUpperBound(length - 1).value_or(kMaxSortedLength), 1,
      kMaxSortedLength));
  return {kPosition, static_cast<int>(std::bit_width(last)), 0};
}

Packing::Packing(std::vector<Field> fields)
    : fields_(std::move(fields)), places_(fields_.size()) {
  int words = 1;
  int used = 0;
  for (size_t i = fields_.size(); i-- > 0;) {
    if (used + fields_[i].bits > 64) {
      ++words;
      used = 0;
    }
    places_[i] = {words, used};
    used += fields_[i].bits;
  }
  for (Place& place : places_) place.word = words - place.word;
  order_.words.assign(
      words, words == 1 && used <= 32 ? ElementType::kI32 : ElementType::kI64);
}

// Words are signed because more processors can compare those.
Item Packing::Pack(absl::Span<const Value> values) const {
  const ElementType word = order_.words[0];
  Item item(order_.words.size());
  for (size_t i = 0; i < fields_.size(); ++i) {
    Value bits = Convert(Convert(values[i], UnsignedLike(fields_[i].type)),
                         UnsignedLike(word));
    if (fields_[i].flipped != 0) bits = bits ^ fields_[i].flipped;
    if (places_[i].shift != 0) bits = ShiftLeft(bits, places_[i].shift);
    Value& whole = item[places_[i].word];
    whole = whole ? whole | bits : bits;
  }
  for (Value& whole : item) whole = Convert(whole ^ SignBit(word), word);
  return item;
}

Value Packing::Unpack(const Item& item, int field) const {
  const ElementType word = order_.words[0];
  const Value whole =
      Convert(item[places_[field].word], UnsignedLike(word)) ^ SignBit(word);
  const Value bits = ShiftRightLogical(whole, places_[field].shift) &
                     Ones(fields_[field].bits);
  return Convert(bits ^ fields_[field].flipped, fields_[field].type);
}

FloatCodes::FloatCodes(ElementType type)
    : type_(type),
      spare_(int64_t{1} << FormatOf(type).mantissa_bits),
      infinity_(static_cast<int64_t>(SignBit(type) - spare_)) {}

bool FloatCodes::CanNumber(const Index& length) const {
  return spare_ > kMaxSortedLength || ProveAtMost(length, spare_ - 1);
}

// The negative numbers move down, into the codes of the negative NaNs, and make
// room for the zeros.
Value FloatCodes::Encode(Value key, Value position) const {
  const Value number = Convert(position, key.element());
  const Value of_nan = number + (infinity_ + 1);
  const Value of_zero = number - spare_;
  const Value of_negative = key - (spare_ - 1);
  const Value of_positive = Select(Gt(key, infinity_), of_nan, key);
  const Value of_others = Select(Eq(key, 0), of_zero, of_positive);
  return Select(Lt(key, 0), of_negative, of_others);
}

Value FloatCodes::Decode(Value code, absl::FunctionRef<Value(Value)> at) const {
  const Value is_negative = Lt(code, -spare_);
  const Value is_nan = Gt(code, infinity_);
  const Value is_zero = Lt(code, 0) ^ is_negative;
  const Value raised = code + spare_;
  const Value of_nan = code - (infinity_ + 1);
  const Value position = Select(is_nan, of_nan, Select(is_zero, raised, 0));
  const Value numbered = at(Convert(position, kPosition));
  const Value plain = BitcastConvert(
      TotalOrderKey(Select(is_negative, raised - 1, code)), type_);
  return Select(is_nan | is_zero, numbered, plain);
}

}  // namespace graft
