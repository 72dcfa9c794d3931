// A top_k with a small k is a tournament. One pass finds the largest key in
// each group of a row; then each pick looks only at the groups' bests, and
// within the group that wins. A short row is one group, and a large k takes a
// sort.

#include <algorithm>
#include <cmath>
#include <utility>

#include "graft/ir/combiner.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/bits.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/sorting/expand_sorting.h"
#include "graft/rewrite/lowerings/sorting/sort_items.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

// A pick costs about as much as sorting this many elements.
constexpr int64_t kElementsForPick = 16;
// This many picks beat a sort whatever the length.
constexpr int64_t kFewPicks = 8;
// A GPU's picks follow one another, so they must take less than a sort's
// rounds.
constexpr int64_t kMostSerialPicks = 128;
constexpr int64_t kLongestSingleGroup = 128;
constexpr int64_t kMostGroups = 1024;
constexpr int64_t kGroupMultiple = 32;

Value KeyOf(Value x) { return IsFloat(x.element()) ? TotalOrderKey(x) : x; }

Value FromKey(Value key, ElementType element) {
  return IsFloat(element) ? BitcastConvert(TotalOrderKey(key), element) : key;
}

bool PicksBeatSorting(const Index& k, const Index& length,
                      const Target& target) {
  if (!length.is_constant() || target.has_many_threads) {
    if (!ProveAtMost(k, kMostSerialPicks)) return false;
  }
  return !length.is_constant() || ProveAtMost(k, kFewPicks) ||
         ProveAtMost(k * kElementsForPick, length);
}

// A pick reads all the groups' bests, and one group twice.
Index GroupSize(const Index& length) {
  const auto root = static_cast<int64_t>(
      length.is_constant() ? std::sqrt(length.constant() / 2) : 64);
  return CeilDiv(Max(CeilDiv(length, kMostGroups), root), kGroupMultiple) *
         kGroupMultiple;
}

class Tournament {
 public:
  Tournament(Value x, Value keys, const Index& k, Builder& b)
      : x_(x),
        keys_(keys),
        rows_(x.dims()[0]),
        length_(x.dims()[1]),
        k_(k),
        b_(b),
        packing_({Packing::Field::Key(keys.element(), /*descending=*/true),
                  Packing::Field::Position(length_)}),
        order_(packing_.order()) {}

  // The values and their positions.
  Values Run() const {
    LoopSpec loop = {DimsOver(b_, Iterator::kParallel, "row", {rows_}), {x_}};
    for (const ElementType element : {x_.element(), kPosition}) {
      loop.outputs.push_back(
          UninitializedTensor(b_, Type::Ranked(element, {rows_, k_})));
    }
    const bool has_groups = !ProveAtMost(length_, kLongestSingleGroup);
    if (has_groups) loop.inputs.push_back(LargestOfGroups());
    return b_.Loop(loop, [&](Buffers buffers) {
      const Row row = {buffers, loop.dims[0].variable};
      has_groups ? PickFromGroups(row) : PickFromRow(row);
      return Values();
    });
  }

 private:
  struct Row {
    Buffers buffers;
    Index number;
  };

  Value LargestOfGroups() const {
    const Value least =
        b_.Constant(*IdentityOf(Opcode::kMaximum, keys_.element()));
    const Value padded =
        Pad(keys_, least, {0, 0}, {0, groups_ * group_size_ - length_});
    return Max(Reshape(padded, {rows_, groups_, group_size_}), {2});
  }

  Item LeastOf(const Index& first, const Index& end,
               absl::FunctionRef<Item(const Index&)> item) const {
    const LoopDim i = b_.Dim(Iterator::kReduction, "i", first, end);
    const auto least = [&](Buffers pairs) {
      const auto* middle = pairs.begin() + pairs.size() / 2;
      return order_.Least({pairs.begin(), middle}, {middle, pairs.end()});
    };
    return b_.Loop(
        {.dims = {i}, .initial_values = order_.Padding(b_), .combiner = least},
        [&](Buffers) { return item(i.variable); });
  }

  // The first item in [first, end) that `is_left`; padding if there is none.
  Item Best(const Row& row, const Index& first, const Index& end,
            absl::FunctionRef<Value(const Item&)> is_left) const {
    return LeastOf(first, end, [&](const Index& i) {
      const Value key = KeyOf(LoadInside(b_, row.buffers[0], {row.number, i}));
      const Item item = packing_.Pack({key, b_.IndexValue(i, kPosition)});
      const Value counts = is_left(item);
      return SelectItem(counts, item, order_.Padding(b_));
    });
  }

  void Write(const Row& row, const Index& pick, const Item& item) const {
    const Buffers results = row.buffers.last(2);
    b_.Store(FromKey(packing_.Unpack(item, 0), x_.element()), results[0],
             {row.number, pick});
    b_.Store(packing_.Unpack(item, 1), results[1], {row.number, pick});
  }

  void PickFromRow(const Row& row) const {
    const LoopDim pick = b_.Dim(Iterator::kReduction, "pick", 0, k_);
    b_.Loop(
        {.dims = {pick}, .initial_values = order_.Padding(b_)},
        [&](Buffers last) {
          const Value is_first = Eq(b_.IndexValue(pick.variable, kPosition), 0);
          Item best = Best(row, 0, length_, [&](const Item& item) {
            return order_.Precedes({last.begin(), last.end()}, item) | is_first;
          });
          Write(row, pick.variable, best);
          return best;
        });
  }

  // Until its first win, a group's best has the right key but the group's first
  // position, which ranks it among the other groups just as well.
  void PickFromGroups(const Row& row) const {
    const Index most = groups_.is_constant() ? groups_ : kMostGroups;
    const Index groups = Min(groups_, most);
    Values bests;
    for (const ElementType word : order_.words) {
      bests.push_back(NewBuffer(Type::Ranked(word, {most}), b_));
    }
    const auto set_best = [&](const Index& group, const Item& item) {
      for (size_t i = 0; i < item.size(); ++i)
        StoreInside(b_, item[i], bests[i], {group});
    };
    ForEach(b_, Iterator::kParallel, "group", groups, [&](const Index& group) {
      const Value key = LoadInside(b_, row.buffers[1], {row.number, group});
      set_best(
          group,
          packing_.Pack({key, b_.IndexValue(group * group_size_, kPosition)}));
    });
    ForEach(b_, Iterator::kReduction, "pick", k_, [&](const Index& pick) {
      const Item bound = LeastOf(0, groups, [&](const Index& group) {
        Item item;
        for (const Value best : bests)
          item.push_back(LoadInside(b_, best, {group}));
        return item;
      });
      const Value size = b_.IndexValue(group_size_, kPosition);
      const Index group =
          ToClampedIndex(b_, packing_.Unpack(bound, 1) / size, 0, groups - 1);
      const Index first = group * group_size_;
      const Index end = Min(first + group_size_, length_);
      const Item winner = Best(row, first, end, [&](const Item& item) {
        return Not(order_.Precedes(item, bound));
      });
      Write(row, pick, winner);
      set_best(group, Best(row, first, end, [&](const Item& item) {
                 return order_.Precedes(winner, item);
               }));
    });
  }

  const Value x_;
  const Value keys_;
  const Index rows_;
  const Index length_;
  const Index k_;
  Builder& b_;
  const Packing packing_;
  const ItemOrder& order_;
  const Index group_size_ = GroupSize(length_);
  const Index groups_ = CeilDiv(length_, group_size_);
};

}  // namespace

Replacement ExpandTopK(const Match& m, Builder& b, const Target& target) {
  const Op& op = m.root();
  if (op.result().element() == ElementType::kI128)
    return Decline("i128 is too wide");
  const std::vector<Index>& dims = op.operand(0).dims();
  const Index& length = dims.back();
  const Index& k = op.result().dims().back();
  RequireSortableLength(op, length, b);
  const Index rows = Product(absl::MakeSpan(dims).first(dims.size() - 1));
  const Value x = Reshape(op.operand(0), {rows, length});
  const Value keys = KeyOf(x);
  Values results;
  if (PicksBeatSorting(k, length, target)) {
    results = Tournament(x, keys, k, b).Run();
  } else {
    results = SortBy({keys, b.Iota({kPosition, x.shape()}, 1)}, 1,
                     [](Buffers pairs) { return Gt(pairs[0], pairs[1]); });
    for (Value& sorted : results) sorted = Slice(sorted, {0, 0}, {rows, k});
    results[0] = FromKey(results[0], x.element());
  }
  for (Value& result : results) result = Reshape(result, op.result().shape());
  return results;
}

}  // namespace graft
