#include "graft/rewrite/lowerings/tiled_product.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"

namespace graft {
namespace {

using Indexes = std::vector<Index>;
using Values = std::vector<Value>;

constexpr int64_t kMaxDepth = 4096;
// With fewer rows, packing the right factor costs more than it saves.
constexpr int64_t kMaxRowsUnpacked = 32;
// More would run out of registers for the rows' addresses.
constexpr int64_t kMaxTileRows = 8;

// A tensor's element, in terms of variables that stand for its position.
struct Read {
  Value data;
  Indexes at;
};

// Windows that slide in fixed steps are plain accesses to their input, once
// that is padded as far as they reach.
std::optional<Read> ThroughWindows(const Op& reindex,
                                   absl::Span<const Index> position) {
  const Indexes& variables = reindex.attributes().GetIndexes("variables");
  if (reindex.num_operands() > 2 || reindex.attributes().Has("where"))
    return std::nullopt;
  Substitution renamed;
  for (size_t i = 0; i < position.size(); ++i)
    renamed[variables[i].AsAtom()->name] = position[i];
  Read read;
  Indexes low;
  Indexes high;
  for (const Index& at : reindex.attributes().GetIndexes("at")) {
    Substitution least;
    Substitution most;
    for (const Index& variable : variables) {
      const Atom& atom = *variable.AsAtom();
      const std::optional<Index> stride = at.StrideOf(atom.name);
      if (!stride || !stride->is_constant()) return std::nullopt;
      least[atom.name] = stride->constant() < 0 ? atom.b - 1 : 0;
      most[atom.name] = stride->constant() < 0 ? 0 : atom.b - 1;
    }
    const Index size = at.Substitute(most) - at.Substitute(least) + 1;
    if (!ProveNonNegative(size)) return std::nullopt;
    low.push_back(-at.Substitute(least));
    high.push_back(size - low.back() - reindex.operand(0).dims()[high.size()]);
    read.at.push_back(at.Substitute(renamed) + low.back());
  }
  const Indexes none(low.size());
  read.data = low == none && high == none
                  ? reindex.operand(0)
                  : Pad(reindex.operand(0), reindex.operand(1), low, high);
  return read;
}

class Tiler {
 public:
  Tiler(const Factor& left, const Factor& right, ElementType element,
        const ProductTile& tile, Builder& b)
      : left_(left),
        right_(right),
        element_(element),
        b_(b),
        m_(left.SizeOf(left.free())),
        n_(right.SizeOf(right.free())),
        lanes_(tile.vector_bytes / ByteWidth(element)),
        vectors_(EvenShare(CeilDiv(n_, lanes_), tile.vectors)),
        rows_(
            EvenShare(m_, std::min<int64_t>(tile.rows * tile.vectors / vectors_,
                                            kMaxTileRows))),
        is_packed_(!ProveAtMost(m_, kMaxRowsUnpacked)),
        batch_(DimsOver(b, Iterator::kParallel, "batch",
                        left.DimsOf(left.batching()))),
        depth_(DimsOver(b, Iterator::kReduction, "k",
                        left.DimsOf(left.contracting()))),
        row_(DimsOver(b, Iterator::kParallel, "row", left.DimsOf(left.free()))),
        strip_(b.Dim(Iterator::kParallel, "strip", 0,
                     CeilDiv(n_, vectors_ * lanes_))),
        tile_(b.Dim(Iterator::kParallel, "tile", 0, CeilDiv(m_, rows_))),
        lane_(b.Dim(Iterator::kParallel, "column", 0, lanes_)) {}

  Value Build() {
    const Read left = ReadLeft();
    const auto buffer = [&](Value tensor) {
      return b_.Make({Opcode::kToBuffer, {Convert(tensor, element_)}});
    };
    const Value product = b_.Alloc(
        Type::Ranked(
            element_,
            Joined<Index>({left_.DimsOf(left_.batching()), {m_}, {n_}})),
        {{"uninitialized", true}});
    // All the tiles of one strip run before the next, which keeps it in cache.
    LoopSpec loop = {batch_, {buffer(left.data), buffer(Right())}, {product}};
    loop.dims.insert(loop.dims.end(), {strip_, tile_, lane_});
    b_.Loop(loop, [&](absl::Span<const Value> buffers) {
      const Values sums =
          b_.Loop({.dims = depth_,
                   .initial_values =
                       Values(rows_ * vectors_, b_.Constant(element_, 0))},
                  [&](absl::Span<const Value> carried) {
                    return Accumulate(left.at, buffers, carried);
                  });
      for (int r = 0; r < rows_; ++r) {
        for (int v = 0; v < vectors_; ++v) {
          StoreInside(
              b_, sums[r * vectors_ + v], buffers[2],
              Joined<Index>({VariablesOf(batch_), {Row(r)}, {Column(v)}}));
        }
      }
      return Values();
    });
    return b_.Make({Opcode::kToTensor, {product}});
  }

 private:
  // The size, at most `most`, of the fewest equal parts that cover `total`.
  static int EvenShare(const Index& total, int64_t most) {
    if (!total.is_constant()) return static_cast<int>(most);
    return static_cast<int>(CeilDiv(total, CeilDiv(total, most)).constant());
  }

  Index Row(int r) const { return tile_.variable * rows_ + r; }
  Index ColumnInStrip(int v) const { return lane_.variable + v * lanes_; }
  Index Column(int v) const {
    return strip_.variable * (vectors_ * lanes_) + ColumnInStrip(v);
  }

  // In terms of batch_, row_ and depth_.
  Read ReadLeft() const {
    const Indexes variables = Joined<Index>(
        {VariablesOf(batch_), VariablesOf(row_), VariablesOf(depth_)});
    const Factor::Axes axes = Joined(left_.groups);
    Read read = {left_.value, variables};
    for (size_t i = 0; i < axes.size(); ++i) read.at[axes[i]] = variables[i];
    if (const Op* windows = read.data.DefinedBy(Opcode::kReindex)) {
      if (std::optional<Read> input = ThroughWindows(*windows, read.at))
        return *std::move(input);
    }
    if (const Op* transpose = read.data.DefinedBy(Opcode::kTranspose)) {
      const Indexes at = read.at;
      for (size_t d = 0; d < at.size(); ++d)
        read.at[transpose->attributes().GetInts("permutation")[d]] = at[d];
      read.data = transpose->operand(0);
    }
    if (read.at.back() == variables.back()) return read;
    return {Transpose(left_.value, axes), variables};
  }

  // [batch..., depth..., n] or, packed, [batch..., strip, depth..., column].
  // Rows that lie far apart would fight for a few of the cache's sets.
  Value Right() const {
    const Indexes batch = left_.DimsOf(left_.batching());
    const Indexes depth = left_.DimsOf(left_.contracting());
    const auto order = Joined<int64_t>(
        {right_.batching(), right_.contracting(), right_.free()});
    const Value matrices = Reshape(std::is_sorted(order.begin(), order.end())
                                       ? right_.value
                                       : Transpose(right_.value, order),
                                   Shape(Joined<Index>({batch, depth, {n_}})));
    if (!is_packed_) return matrices;
    Indexes dims = Joined<Index>({batch, {strip_.upper()}, depth});
    dims.emplace_back(vectors_ * lanes_);
    return Reindex(matrices, 0, Shape(dims), {},
                   [&](absl::Span<const Index> position, auto) {
                     Source source = {{position.begin(), position.end()}};
                     source.at.back() =
                         position[batch.size()] * dims.back() + position.back();
                     source.at.erase(source.at.begin() + std::ssize(batch));
                     return source;
                   });
  }

  Values Accumulate(const Indexes& left_at, absl::Span<const Value> buffers,
                    absl::Span<const Value> sums) {
    Values right;
    for (int v = 0; v < vectors_; ++v) {
      Indexes at =
          Joined<Index>({VariablesOf(batch_),
                         is_packed_ ? Indexes{strip_.variable} : Indexes(),
                         VariablesOf(depth_)});
      at.push_back(is_packed_ ? ColumnInStrip(v) : Column(v));
      right.push_back(LoadInside(b_, buffers[1], at));
    }
    Values next;
    for (int r = 0; r < rows_; ++r) {
      // Rows past the end repeat the last, and are not stored.
      const Indexes row = Delinearize(Max(Row(0), Min(Row(r), m_ - 1)),
                                      left_.DimsOf(left_.free()));
      Substitution substitution;
      for (size_t d = 0; d < row.size(); ++d)
        substitution[row_[d].name()] = row[d];
      Indexes at = left_at;
      for (Index& index : at) index = index.Substitute(substitution);
      const Value left = LoadInside(b_, buffers[0], at);
      for (const Value columns : right)
        next.push_back(MultiplyAdd(left, columns, sums[next.size()]));
    }
    return next;
  }

  const Factor& left_;
  const Factor& right_;
  const ElementType element_;
  Builder& b_;
  const Index m_;
  const Index n_;
  const int lanes_;
  const int vectors_;  // Across one tile.
  const int rows_;
  const bool is_packed_;
  const std::vector<LoopDim> batch_;
  const std::vector<LoopDim> depth_;
  const std::vector<LoopDim>
      row_;  // No loop has these; tiles stand in for them.
  const LoopDim strip_;
  const LoopDim tile_;
  const LoopDim lane_;
};

}  // namespace

bool TilesSuit(ElementType element, const Index& depth,
               const ProductTile& tile) {
  return tile.rows > 0 && IsFloat(element) && depth.is_constant() &&
         depth.constant() <= kMaxDepth;
}

bool CanTileProduct(const Factor& left, const Factor& right,
                    ElementType element, const ProductTile& tile) {
  const Indexes rows = left.DimsOf(left.free());
  // Finding a row's place must not divide by a size that may be 0.
  return TilesSuit(element, left.SizeOf(left.contracting()), tile) &&
         !rows.empty() &&
         Product(absl::MakeConstSpan(rows).subspan(1)).is_constant() &&
         left.DimsOf(left.contracting()) == right.DimsOf(right.contracting());
}

Value TiledProduct(const Factor& left, const Factor& right, ElementType element,
                   const ProductTile& tile, Builder& b) {
  return Tiler(left, right, element, tile, b).Build();
}

}  // namespace graft
