// Phase p of the network turns pairs of opposite runs into sorted runs of 2^p.
// It has a step for each bit from p - 1 down to 0, which orders the items whose
// positions differ in just that bit. A step that is done again changes nothing.
//
// Runs alternate in direction, and a row's last run always ascends. So the
// padding after a row's end never moves, and needs neither memory nor work.
//
// A tile is a local array. A pass over it takes 2^r items into registers for r
// steps. The steps of the lowest r bits are within a line of 2^r neighbours,
// and the others are between lines, so every access is to whole lines.
//
// A row that is longer than a tile takes several rounds. Each loads tiles that
// hold both partners of its steps: pieces from all over the row for high bits,
// and one stretch of it for the rest.

#include "graft/rewrite/lowerings/sorting/sorting_network.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "graft/ir/control_flow.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

// A tile stays in a CPU's first-level cache, or in a block's shared memory.
constexpr int kTileBytes = 32 << 10;
// On a CPU, a row that needs no rounds is worth a larger one.
constexpr int kLargestCpuTileBytes = 64 << 10;
// Tiles are copied in pieces of 32 neighbours: whole vectors, or a warp's load.
constexpr int kPieceBits = 5;
constexpr int kPiece = 1 << kPieceBits;

int FloorLog2(int64_t n) {
  return static_cast<int>(
      std::bit_width(static_cast<uint64_t>(std::max<int64_t>(n, 1) / 2)));
}

// On a CPU, a line fills the widest vector.
int RadixBits(int item_bytes, const Target& target) {
  if (item_bytes <= (target.has_many_threads ? 8 : 4)) return 4;
  return item_bytes <= 24 ? 3 : item_bytes <= 64 ? 2 : 1;
}

// Batcher's odd-even merge sort, of a power of two.
void SortInRegisters(const ItemOrder& order, std::vector<Item>& items) {
  const size_t count = items.size();
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t gap = run; gap > 0; gap /= 2) {
      for (size_t i = 0; i + gap < count; ++i) {
        const bool is_low = (i / gap % 2 == 0) == (gap == run);
        if (is_low && i / (2 * run) == (i + gap) / (2 * run))
          order.Exchange(items[i], items[i + gap]);
      }
    }
  }
}

void MergeInRegisters(const ItemOrder& order, std::vector<Item>& items) {
  for (size_t gap = items.size() / 2; gap > 0; gap /= 2) {
    for (size_t i = 0; i < items.size(); ++i) {
      if ((i & gap) == 0) order.Exchange(items[i], items[i + gap]);
    }
  }
}

// Rounds up to a multiple of 2^bits, and divides by that.
Value CeilShift(Value n, const Operand& bits) {
  return ShiftRightArithmetic(n - 1, bits) + 1;
}

}  // namespace

class SortingNetwork::Tile {
 public:
  // All are i32 scalars.
  struct Extent {
    Value origin;  // The position in its row of the tile's first item.
    Value live;    // Only padding follows so many items.
  };
  // From the number of a piece to the row and position of its first item.
  using Placement = absl::FunctionRef<std::vector<Index>(const Index& piece)>;

  Tile(const SortingNetwork& network, const Extent& extent)
      : net_(network),
        b_(network.b_),
        extent_(extent),
        radix_(1 << net_.radix_bits_),
        lines_(1 << (net_.tile_bits_ - net_.radix_bits_)) {
    for (const ElementType word : net_.order_.words) {
      arrays_.push_back(
          NewBuffer(Type::Ranked(word, {lines_, net_.line_pitch_}), b_));
    }
  }

  void CopyIn(const Index& pieces, Placement place, Buffers buffers,
              Reader read) const {
    ForEachItem(pieces, place, [&](const auto& local, const auto& at) {
      const Value position = b_.IndexValue(at[1], ElementType::kU32);
      const Value is_inside =
          Lt(position, b_.IndexValue(net_.length_, ElementType::kU32));
      const Item item = read(buffers, at);
      Store(SelectItem(is_inside, item, net_.order_.Padding(b_)), local);
    });
  }

  void CopyOut(const Index& pieces, Placement place, Buffers buffers,
               Writer write) const {
    ForEachItem(pieces, place, [&](const auto& local, const auto& at) {
      write(buffers, at, Load(local));
    });
  }

  // Does the steps for the tile's bits from `top` - 1 down to `bottom`.
  void StepsBetweenLines(Value phase, Value top, Value bottom) const {
    const int bits = net_.radix_bits_;
    const int most = net_.row_bits_ - bits;
    const Value steps = top - bottom;
    const Value are_few = Lt(steps, bits);
    Passes(Select(are_few, steps, 0), std::min(most, bits - 1),
           [&](Value pass) { Pass(1, phase, top - 1 - pass); });
    if (most < bits) return;
    Passes(Select(are_few, 0, (steps + (bits - 1)) / bits),
           (most + bits - 1) / bits, [&](Value pass) {
             Pass(bits, phase, Maximum(top - (pass + 1) * bits, bottom));
           });
  }

  // Sorts the lines of the first `items`. That serves for the first phases too.
  void StepsWithinLines(Value phase, Value items) const {
    const int batch = net_.least_lines_;
    const Index batches = Count(
        CeilShift(items, net_.radix_bits_ + FloorLog2(batch)), lines_ / batch);
    ForEach(b_, Iterator::kParallel, "line", batches * batch,
            [&](const Index& line) {
              std::vector<Item> sorted;
              sorted.reserve(radix_);
              for (int i = 0; i < radix_; ++i)
                sorted.push_back(Load({line, i}));
              SortInRegisters(net_.order_, sorted);
              const Value descends =
                  Descends(b_.IndexValue(line, kPosition), phase);
              for (int i = 0; i < radix_; ++i) {
                Store(SelectItem(descends, sorted[radix_ - 1 - i], sorted[i]),
                      {line, i});
              }
            });
  }

 private:
  Index Count(Value count, int most) const {
    return ToClampedIndex(b_, count, 0, most);
  }

  Item Load(const std::vector<Index>& at) const {
    Item item;
    for (const Value array : arrays_) item.push_back(b_.Load(array, at));
    return item;
  }

  void Store(const Item& item, const std::vector<Index>& at) const {
    for (size_t i = 0; i < item.size(); ++i) b_.Store(item[i], arrays_[i], at);
  }

  void ForEachItem(const Index& pieces, Placement place,
                   absl::FunctionRef<void(const std::vector<Index>& local,
                                          const std::vector<Index>& at)>
                       body) const {
    const LoopSpec loop = {
        DimsOver(b_, Iterator::kParallel, "copy", {pieces, kPiece})};
    b_.Loop(loop, [&](Buffers) {
      const Index piece = loop.dims[0].variable;
      const Index within = loop.dims[1].variable;
      std::vector<Index> at = place(piece);
      at[1] = at[1] + within;
      body(Delinearize(piece * kPiece + within, {lines_, radix_}), at);
      return Values();
    });
  }

  Value Descends(Value line, Value phase) const {
    const Value in_row =
        ShiftLeft(line, net_.radix_bits_) & ((1 << net_.row_bits_) - 1);
    const Value position = extent_.origin | in_row;
    const Value last = b_.IndexValue(net_.length_ - 1, kPosition);
    return Ne(ShiftRightLogical(position ^ last, phase) & 1, 0);
  }

  void Passes(Value count, int most,
              absl::FunctionRef<void(Value pass)> body) const {
    if (most <= 0) return;
    ForEach(b_, Iterator::kReduction, "pass", Count(count, most),
            [&](const Index& pass) { body(b_.IndexValue(pass, kPosition)); });
  }

  // The steps for `bits` bits from `lowest` up. A descending run takes its
  // lines in reverse.
  void Pass(int bits, Value phase, Value lowest) const {
    const Value gap_bits = lowest - net_.radix_bits_;
    const Value gap = ShiftLeft(1, gap_bits);
    const Index groups =
        Count(ShiftLeft(CeilShift(extent_.live, lowest + bits), gap_bits),
              lines_ >> bits);
    const LoopSpec loop = {
        DimsOver(b_, Iterator::kParallel, "group", {groups, radix_})};
    b_.Loop(loop, [&](Buffers) {
      const Value group = b_.IndexValue(loop.dims[0].variable, kPosition);
      const Value above = group & -gap;
      const Value first = group + above * ((1 << bits) - 1);
      const Value last = first + gap * ((1 << bits) - 1);
      const Value descends = Descends(first, phase);
      const Index start = b_.ToIndex(Select(descends, last, first));
      const Index stride = b_.ToIndex(Select(descends, -gap, gap));
      const auto at = [&](int i) {
        return std::vector{Mod(start + i * stride, lines_),
                           loop.dims[1].variable};
      };
      std::vector<Item> items;
      items.reserve(size_t{1} << bits);
      for (int i = 0; i < 1 << bits; ++i) items.push_back(Load(at(i)));
      MergeInRegisters(net_.order_, items);
      for (int i = 0; i < 1 << bits; ++i) Store(items[i], at(i));
      return Values();
    });
  }

  const SortingNetwork& net_;
  Builder& b_;
  const Extent extent_;
  const int radix_;
  const int lines_;
  Values arrays_;  // One for each word.
};

SortingNetwork::SortingNetwork(const ItemOrder& order, Index rows, Index length,
                               const Target& target, Builder& b)
    : order_(order),
      rows_(std::move(rows)),
      length_(std::move(length)),
      b_(b),
      radix_bits_(RadixBits(order.bytes(), target)),
      tile_bits_(std::max(FloorLog2(kTileBytes / order.bytes()),
                          kPieceBits + radix_bits_)),
      row_bits_(tile_bits_),
      most_strided_bits_((tile_bits_ - kPieceBits) / radix_bits_ * radix_bits_),
      least_lines_(target.has_many_threads ? 32 : 16),
      // The threads of a warp, each with a line, then use different banks.
      line_pitch_((1 << radix_bits_) + (target.has_many_threads ? 1 : 0)) {
  const int64_t longest = std::clamp<int64_t>(
      ConstantUpperBound(length_).value_or(kMaxSortedLength), kPiece,
      kMaxSortedLength);
  const int bits = FloorLog2(longest - 1) + 1;
  row_fits_ = (int64_t{order.bytes()} << bits) <=
              (target.has_many_threads ? kTileBytes : kLargestCpuTileBytes);
  if (!row_fits_) return;
  row_bits_ = bits;
  tile_bits_ = std::max(bits, radix_bits_ + FloorLog2(least_lines_));
}

std::vector<Value> SortingNetwork::SortInTiles(LoopSpec loop, Reader read,
                                               Writer write) const {
  const int rows_in_tile = 1 << (tile_bits_ - row_bits_);
  const int pieces_in_row = 1 << (row_bits_ - kPieceBits);
  loop.dims =
      DimsOver(b_, Iterator::kParallel, "tile", {CeilDiv(rows_, rows_in_tile)});
  const auto place = [&](const Index& piece) {
    return std::vector{
        loop.dims[0].variable * rows_in_tile + FloorDiv(piece, pieces_in_row),
        Mod(piece, pieces_in_row) * kPiece};
  };
  return b_.Loop(loop, [&](Buffers buffers) {
    // As this differs from tile to tile, lanes go along a tile's items.
    // A 64-bit count would halve them.
    const Index rows_left = rows_ - loop.dims[0].variable * rows_in_tile;
    const Value rows = Convert(
        Minimum(b_.IndexValue(Min(rows_left, 1 << 30), ElementType::kI32),
                rows_in_tile),
        kPosition);
    const Value items =
        ShiftLeft(rows - 1, row_bits_) + b_.IndexValue(length_, kPosition);
    const Tile tile(*this, {b_.Constant(kPosition, 0), items});
    tile.CopyIn(rows_in_tile * pieces_in_row, place, buffers, read);
    ForEach(b_, Iterator::kReduction, "phase", row_bits_ - radix_bits_ + 1,
            [&](const Index& i) {
              const Value phase = b_.IndexValue(radix_bits_ + i, kPosition);
              tile.StepsBetweenLines(phase, phase,
                                     b_.Constant(kPosition, radix_bits_));
              tile.StepsWithinLines(phase, items);
            });
    tile.CopyOut((rows_in_tile - 1) * pieces_in_row + CeilDiv(length_, kPiece),
                 place, buffers, write);
    return Values();
  });
}

// The host loop carries the phase, and the bit above that of its next step. The
// first round does all the phases that fit in a tile.
Item SortingNetwork::SortInRounds(Item words) const {
  Index rounds = 1;
  for (int bits = 1; tile_bits_ + bits < 32; ++bits) {
    const Index excess = length_ - (int64_t{1} << (tile_bits_ + bits - 1));
    rounds = rounds +
             Min(Max(excess, 0), 1) * (1 + CeilDiv(bits, most_strided_bits_));
  }
  const size_t count = words.size();
  words.insert(words.end(), 2, b_.Constant(kPosition, tile_bits_));
  words = Repeat(b_, rounds, words, [&](Buffers carried) {
    const Value phase = carried[count];
    const Value top = carried[count + 1];
    Values next = Round({carried.begin(), carried.end() - 2}, phase, top);
    const Value done = StridedBits(top);
    const Value ends_phase = Eq(done, 0);
    next.push_back(Select(ends_phase, phase + 1, phase));
    next.push_back(Select(ends_phase, next.back(), top - done));
    return next;
  });
  words.resize(count);
  return words;
}

// How many steps a round of gathered tiles does; 0 if a round needs none.
Value SortingNetwork::StridedBits(Value top) const {
  const Value passes =
      (Maximum(top - tile_bits_, 0) + (radix_bits_ - 1)) / radix_bits_;
  return Minimum(passes * radix_bits_, most_strided_bits_);
}

Item SortingNetwork::Round(Item words, Value host_phase, Value host_top) const {
  const int size = 1 << tile_bits_;
  // As many as there would be if the length were rounded up to a power of two.
  const Index tiles =
      length_.is_constant()
          ? Index(2 << FloorLog2((length_.constant() - 1) / size))
          : Max(2 * CeilDiv(length_, size) - 2, 1);
  const LoopSpec loop = {
      DimsOver(b_, Iterator::kParallel, "tile", {rows_, tiles}),
      {host_phase, host_top},
      std::move(words)};
  const auto read = [&](Buffers buffers, const std::vector<Index>& at) {
    Item item;
    for (const Value word : buffers) item.push_back(LoadInside(b_, word, at));
    return item;
  };
  const auto write = [&](Buffers buffers, const std::vector<Index>& at,
                         const Item& item) {
    for (size_t i = 0; i < item.size(); ++i)
      StoreInside(b_, item[i], buffers[i], at);
  };
  return b_.Loop(loop, [&](Buffers buffers) {
    const Value phase = b_.Load(buffers[0], {});
    const Value top = b_.Load(buffers[1], {});
    // A tile's low bits are its items' own, and its high bits are those from
    // `lowest` up. Its number supplies the rest.
    const Value high_bits = StridedBits(top);
    const Value is_stretch = Eq(high_bits, 0);
    const Value low_bits = tile_bits_ - high_bits;
    const Value lowest = Select(is_stretch, tile_bits_, top - high_bits);
    const auto spread = [](Value n, Value kept, Value to) {
      const Value high = ShiftRightLogical(n, kept);
      const Value low = n - ShiftLeft(high, kept);
      return low | ShiftLeft(high, to);
    };
    const Value number = b_.IndexValue(loop.dims[1].variable, kPosition);
    const Value origin =
        spread(ShiftLeft(number, low_bits), lowest, lowest + high_bits);
    const Value length = b_.IndexValue(length_, kPosition);
    const Value left = Select(Lt(origin, 0), 0, length - origin);
    const Value live = Maximum(Minimum(left, size), 0);
    const Value length_bits = 32 - CountLeadingZeros(length - 1);
    const Value last_phase = Maximum(Minimum(phase, length_bits), radix_bits_);
    const Value padded = Maximum(ShiftLeft(1, Minimum(last_phase, tile_bits_)),
                                 least_lines_ << radix_bits_);

    const Index pieces = ToClampedIndex(
        b_, Select(Eq(live, 0), 0, padded / kPiece), 0, size / kPiece);
    const auto place = [&](const Index& piece) {
      const Value first = b_.IndexValue(piece * kPiece, kPosition);
      const Value at = origin | spread(first, low_bits, lowest);
      const Index whole = ToClampedIndex(b_, ShiftRightLogical(at, kPieceBits),
                                         0, CeilDiv(length_, kPiece));
      return std::vector{loop.dims[0].variable, whole * kPiece};
    };
    const Tile tile(*this, {origin, live});
    tile.CopyIn(pieces, place, buffers.subspan(2), read);
    const Value first_phase = Select(Eq(phase, tile_bits_), radix_bits_, phase);
    const Index phases = ToClampedIndex(b_, last_phase - first_phase + 1, 0,
                                        tile_bits_ - radix_bits_ + 1);
    ForEach(b_, Iterator::kReduction, "phase", phases, [&](const Index& i) {
      const Value now = first_phase + b_.IndexValue(i, kPosition);
      const Value bottom = Select(is_stretch, radix_bits_, low_bits);
      tile.StepsBetweenLines(now, Minimum(Minimum(now, top), tile_bits_),
                             bottom);
      tile.StepsWithinLines(now, Select(is_stretch, live, 0));
    });
    tile.CopyOut(pieces, place, buffers.subspan(2), write);
    return Values();
  });
}

}  // namespace graft
