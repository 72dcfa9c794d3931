// An item is what a sort moves for each element: a few words that hold its keys
// and its position. These functions take scalars or tensors alike.

#ifndef GRAFT_REWRITE_LOWERINGS_SORTING_SORT_ITEMS_H_
#define GRAFT_REWRITE_LOWERINGS_SORTING_SORT_ITEMS_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

using Item = std::vector<Value>;

inline constexpr ElementType kPosition = ElementType::kI32;
inline constexpr int64_t kMaxSortedLength = std::numeric_limits<int32_t>::max();

// Refuses, at the call, an axis whose positions would not fit their type.
void RequireSortableLength(const Op& op, const Index& length, Builder& b);

Item SelectItem(Value condition, const Item& on_true, const Item& on_false);

// Items that are equal in this order are the same in every bit.
struct ItemOrder {
  Value Precedes(const Item& a, const Item& b) const;
  Item Least(const Item& a, const Item& b) const;
  // Puts the two in order.
  void Exchange(Item& low, Item& high) const;
  // It precedes no item.
  Item Padding(Builder& b) const;
  int bytes() const;

  std::vector<ElementType> words;
  // If null, the words are signed integers in lexicographic order. Otherwise
  // they are keys, then a position, and this is given the keys of two items.
  std::function<Value(absl::Span<const Value>, absl::Span<const Value>)> less =
      {};
};

// Lays integers end to end in as few words as hold them, so that comparing the
// words compares the integers in turn. With one word, an exchange is a minimum
// and a maximum.
class Packing {
 public:
  struct Field {
    static Field Key(ElementType type, bool descending);
    static Field Position(const Index& length);

    ElementType type;
    int bits;
    uint64_t flipped;  // The bits to invert, for an order as unsigned numbers.
  };

  explicit Packing(std::vector<Field> fields);

  const ItemOrder& order() const { return order_; }
  Item Pack(absl::Span<const Value> values) const;
  Value Unpack(const Item& item, int field) const;

 private:
  struct Place {
    int word;
    int shift;
  };

  std::vector<Field> fields_;
  std::vector<Place> places_;
  ItemOrder order_;
};

// Floats that sort as equal but may differ are the zeros and the NaNs. A float
// has spare codes for all the NaNs but one, and those can number them. So a
// stable sort of fewer than 2^mantissa floats needs no field for positions.
class FloatCodes {
 public:
  explicit FloatCodes(ElementType type);

  bool CanNumber(const Index& length) const;
  // `key` is as for SortKeys::IsCanonicalFloat.
  Value Encode(Value key, Value position) const;
  // `at` gives the unsorted float at a position.
  Value Decode(Value code, absl::FunctionRef<Value(Value)> at) const;

 private:
  ElementType type_;
  int64_t spare_;
  int64_t infinity_;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SORTING_SORT_ITEMS_H_
