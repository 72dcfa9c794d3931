// A sort orders items, which hold its keys and their positions, and then takes
// each result from an item or from the position that it names. As the networks
// do nothing but exchanges, any comparator gives a permutation.

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "graft/ir/axes.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/bits.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/sorting/expand_sorting.h"
#include "graft/rewrite/lowerings/sorting/sort_items.h"
#include "graft/rewrite/lowerings/sorting/sort_keys.h"
#include "graft/rewrite/lowerings/sorting/sorting_network.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

// A row up to this long is sorted in registers.
constexpr int64_t kMaxShortLength = 16;

// Only a NaN would tell < on floats from < on these, and it makes the
// comparator inconsistent.
Value AsInteger(Value key) {
  return IsFloat(key.element()) ? TotalOrderKey(Select(Eq(key, 0), 0, key))
                                : key;
}

class SortExpansion {
 public:
  SortExpansion(const Op& op, int axis, Builder& b)
      : op_(op), b_(b), keys_(op, b), length_(op.result().dims()[axis]) {
    to_last_ = AxesBut(op.result().rank(), {axis});
    for (const int64_t d : to_last_) moved_.push_back(op.result().dims()[d]);
    rows_ = Product(moved_);
    to_last_.push_back(axis);
    moved_.push_back(length_);
    for (int i = 0; i < op.num_operands(); ++i) {
      const Op* iota = op.operand(i).DefinedBy(Opcode::kIota);
      const bool counts = iota != nullptr &&
                          iota->attributes().GetInt("iota_dimension") == axis;
      operands_.push_back(counts ? Value() : InRows(op.operand(i)));
      if (op.result(i).HasUses()) wanted_.push_back(i);
    }
  }

  Values Run(const Target& target) {
    Values sorted;
    if (length_.is_constant() && length_.constant() <= kMaxShortLength) {
      sorted = SortShortRows();
    } else {
      ChooseItems();
      const SortingNetwork network(order_, rows_, length_, target, b_);
      sorted = network.RowFitsInTile() ? SortInTiles(network)
                                       : SortInRounds(network);
    }
    Values results = op_.operands();
    for (size_t i = 0; i < wanted_.size(); ++i) {
      results[wanted_[i]] = BroadcastInDim(Reshape(sorted[i], Shape(moved_)),
                                           op_.result().shape(), to_last_);
    }
    return results;
  }

 private:
  // An operand's element, in the row at hand and at the given position.
  using Fetch = absl::FunctionRef<Value(int operand, Value position)>;

  Value InRows(Value x) const {
    return Reshape(Transpose(x, to_last_), {rows_, length_});
  }

  // A loop that reads the operands and writes the wanted results.
  LoopSpec Frame() const {
    LoopSpec loop;
    absl::c_copy_if(operands_, std::back_inserter(loop.inputs),
                    [](Value x) { return static_cast<bool>(x); });
    for (const int i : wanted_) {
      loop.outputs.push_back(UninitializedTensor(
          b_, Type::Ranked(op_.result(i).element(), {rows_, length_})));
    }
    return loop;
  }

  Value Element(Buffers buffers, int i, const std::vector<Index>& at) const {
    if (!operands_[i]) {
      return Convert(b_.IndexValue(at[1], kPosition), op_.result(i).element());
    }
    const auto iotas =
        std::count(operands_.begin(), operands_.begin() + i, Value());
    return LoadInside(b_, buffers[i - iotas], at);
  }

  Values KeysOf(absl::FunctionRef<Value(int operand)> element) const {
    Values elements(operands_.size());
    for (int i = 0; i < std::ssize(elements); ++i) {
      if (keys_.Reads(i)) elements[i] = element(i);
    }
    return keys_.Compute(elements);
  }

  // Odd-even transposition. Only neighbours change places, so it is stable with
  // no positions, and the results can travel with the keys.
  Values SortShortRows() const {
    LoopSpec loop = Frame();
    loop.dims = DimsOver(b_, Iterator::kParallel, "row", {rows_});
    const int64_t length = length_.constant();
    return b_.Loop(loop, [&](Buffers buffers) {
      const Index row = loop.dims[0].variable;
      LoopSpec sweeps = {
          DimsOver(b_, Iterator::kReduction, "sweep", {(length + 1) / 2})};
      Values& all = sweeps.initial_values;
      for (int64_t i = 0; i < length; ++i) {
        const auto element = [&](int k) {
          return Element(buffers, k, {row, i});
        };
        for (const Value key : KeysOf(element)) all.push_back(key);
        for (const int k : wanted_) all.push_back(element(k));
      }
      const Values sorted =
          b_.Loop(sweeps, [&](Buffers carried) { return Sweep(carried); });
      const size_t width = sorted.size() / length;
      for (int64_t i = 0; i < length; ++i) {
        for (size_t k = 1; k <= wanted_.size(); ++k) {
          b_.Store(sorted[(i + 1) * width - k], buffers[buffers.size() - k],
                   {row, i});
        }
      }
      return Values();
    });
  }

  Values Sweep(Buffers carried) const {
    Values all(carried.begin(), carried.end());
    const size_t width = all.size() / length_.constant();
    for (const size_t first : {size_t{0}, width}) {
      for (size_t low = first; low + width < all.size(); low += 2 * width) {
        const Value swaps =
            keys_.Overtakes({&all[low + width], width}, {&all[low], width});
        for (size_t i = low; i < low + width; ++i) {
          const Value least = Select(swaps, all[i + width], all[i]);
          all[i + width] = Select(swaps, all[i], all[i + width]);
          all[i] = least;
        }
      }
    }
    return all;
  }

  void ChooseItems() {
    std::vector<ElementType> types = keys_.types();
    if (keys_.criteria().empty()) {
      types.push_back(kPosition);
      order_ = {types,
                [this](Buffers a, Buffers b) { return keys_.Overtakes(a, b); }};
      return;
    }
    std::vector<Packing::Field> fields;
    for (const SortKeys::Criterion& criterion : keys_.criteria()) {
      const ElementType type = types[criterion.key];
      fields.push_back(Packing::Field::Key(
          IsFloat(type) ? *TypeOfWidth(kSigned, ByteWidth(type)) : type,
          criterion.descending));
    }
    const SortKeys::Criterion& first = keys_.criteria()[0];
    if (fields.size() == 1 && wanted_.size() == 1 && !first.descending &&
        keys_.IsCanonicalFloat(first.key, wanted_[0])) {
      const FloatCodes codes(op_.result(wanted_[0]).element());
      if (codes.CanNumber(length_)) codes_ = codes;
    }
    // Without positions, ties are in any order, which nothing can then show.
    has_positions_ = !codes_ && !absl::c_all_of(wanted_, [&](int i) {
      return FieldOf(i).has_value();
    });
    if (has_positions_) fields.push_back(Packing::Field::Position(length_));
    order_ = packing_.emplace(std::move(fields)).order();
  }

  // The field that holds the operand itself.
  std::optional<int> FieldOf(int operand) const {
    if (IsFloat(op_.operand(operand).element())) return std::nullopt;
    for (int i = 0; i < std::ssize(keys_.criteria()); ++i) {
      if (keys_.IsOperand(keys_.criteria()[i].key, operand)) return i;
    }
    return std::nullopt;
  }

  Item ItemOf(Values keys, Value position) const {
    if (!packing_) {
      keys.push_back(position);
      return keys;
    }
    Values fields;
    for (const SortKeys::Criterion& criterion : keys_.criteria()) {
      fields.push_back(AsInteger(keys[criterion.key]));
    }
    if (codes_) fields[0] = codes_->Encode(fields[0], position);
    if (has_positions_) fields.push_back(position);
    return packing_->Pack(fields);
  }

  Value ResultOf(int i, const Item& item, Fetch fetch) const {
    const auto unsorted = [&](Value position) {
      return operands_[i] ? fetch(i, position)
                          : Convert(position, op_.result(i).element());
    };
    if (codes_) return codes_->Decode(packing_->Unpack(item, 0), unsorted);
    if (const std::optional<int> field = FieldOf(i)) {
      return packing_->Unpack(item, *field);
    }
    const Value position =
        packing_
            ? packing_->Unpack(item, static_cast<int>(keys_.criteria().size()))
            : item.back();
    return unsorted(position);
  }

  Values SortInTiles(const SortingNetwork& network) const {
    const auto read = [&](Buffers buffers, const std::vector<Index>& at) {
      Values keys = KeysOf([&](int i) { return Element(buffers, i, at); });
      return ItemOf(std::move(keys), b_.IndexValue(at[1], kPosition));
    };
    const auto write = [&](Buffers buffers, const std::vector<Index>& at,
                           const Item& item) {
      const auto fetch = [&](int i, Value position) {
        return Element(buffers, i,
                       {Min(at[0], rows_ - 1),
                        ToClampedIndex(b_, position, 0, length_ - 1)});
      };
      const Buffers results = buffers.last(wanted_.size());
      for (size_t i = 0; i < results.size(); ++i) {
        StoreInside(b_, ResultOf(wanted_[i], item, fetch), results[i], at);
      }
    };
    return network.SortInTiles(Frame(), read, write);
  }

  // The items are tensors, so their making and reading fuse with other ops.
  Values SortInRounds(const SortingNetwork& network) const {
    const Value positions =
        b_.Iota(Type::Ranked(kPosition, {rows_, length_}), 1);
    const Item sorted = network.SortInRounds(ItemOf(
        KeysOf([&](int i) { return InRows(op_.operand(i)); }), positions));
    const auto fetch = [&](int i, Value position) {
      return Reindex(operands_[i], 0, position.shape(),
                     {{position, 0, length_}}, [](auto at, auto from) {
                       return Source{{at[0], from[0]}};
                     });
    };
    Values results;
    for (const int i : wanted_) results.push_back(ResultOf(i, sorted, fetch));
    return results;
  }

  const Op& op_;
  Builder& b_;
  const SortKeys keys_;
  const Index length_;
  Index rows_;
  std::vector<int64_t> to_last_;  // Puts the sorted axis last.
  std::vector<Index> moved_;      // The shape after that.
  Values operands_;  // As [rows, length]; null for an iota along the axis.
  std::vector<int> wanted_;  // The results that are used.
  ItemOrder order_;
  std::optional<Packing> packing_;
  std::optional<FloatCodes> codes_;
  bool has_positions_ = true;
};

}  // namespace

Replacement ExpandSort(const Match& m, Builder& b, const Target& target) {
  const Op& op = m.root();
  const int rank = op.result().rank();
  const auto axis =
      static_cast<int>((op.attributes().GetInt("dimension") + rank) % rank);
  const Index length = op.result().dims()[axis];
  if (ProveAtMost(length, 1) ||
      absl::c_none_of(op.results(), std::mem_fn(&Value::HasUses))) {
    return op.operands();
  }
  RequireSortableLength(op, length, b);
  return SortExpansion(op, axis, b).Run(target);
}

}  // namespace graft
