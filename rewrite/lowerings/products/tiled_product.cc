// A task sums its tiles into a local array, and then stores that in a plain
// loop. So the code for a tile has no guards on its stores, and an epilogue is
// printed once, not once for each register.

#include "graft/rewrite/lowerings/products/tiled_product.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/products/product_blocking.h"
#include "graft/rewrite/lowerings/products/product_read.h"
#include "graft/rewrite/lowerings/tensor_parts.h"
#include "graft/rewrite/schedule/kernel_facts.h"

namespace graft {
namespace {

using Indexes = std::vector<Index>;
using Values = std::vector<Value>;
using Dims = std::vector<LoopDim>;

// A transposed result must save enough to be worth one more kernel.
constexpr double kKernelCycles = 50'000;
// Elements at multiples of this many bytes apart share a few of the cache's
// sets, and so are fetched again for each strip.
constexpr int64_t kConflictingStride = 4096;
constexpr int64_t kManyStrips = 8;

Pitch PitchOf(const Factor& factor, Builder& b) {
  const FactorPosition position(factor, b);
  const Read read = position.read.BeforeMoves();
  if (!read.IsContiguousAlong(position.free())) return std::nullopt;
  return read.StrideAlong(position.contracting());
}

// The loops over the terms of the sums.
struct Depth {
  Dims parts;   // One, if several tasks share each sum.
  Dims chunks;  // Around a task's tiles.
  Dims terms;   // Inside each tile.
  Indexes at;   // The place along each contracting axis.
};

Depth CutDepth(const Indexes& sizes, const ProductBlocking& blocking,
               Builder& b) {
  // The last axes that fit one chunk stay whole, and the one before is cut.
  size_t whole = sizes.size();
  Index inner = 1;
  while (whole > 0 && (blocking.chunk == 0 ||
                       ProveAtMost(inner * sizes[whole - 1], blocking.chunk)))
    inner = inner * sizes[--whole];
  Depth depth;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 1) {
      depth.at.emplace_back(0);
      continue;
    }
    if (d >= whole) {
      depth.terms.push_back(b.Dim(Iterator::kReduction, "k", 0, sizes[d]));
      depth.at.push_back(depth.terms.back().variable);
      continue;
    }
    const bool is_cut = d + 1 == whole;
    const int64_t length =
        is_cut ? EvenShare(sizes[d], blocking.chunk / Guess(inner)) : 1;
    Index first;
    Index end = CeilDiv(sizes[d], length);
    if (depth.chunks.empty() && blocking.parts > 1) {
      const Index terms =
          Product(absl::MakeConstSpan(sizes).subspan(d + 1)) * length;
      const Index share = Max(CeilDiv(end, blocking.parts),
                              CeilDiv(blocking.terms_in_part, Guess(terms)));
      if (const Index parts = Max(CeilDiv(end, share), 1); parts != 1) {
        depth.parts = {b.Dim(Iterator::kParallel, "part", 0, parts)};
        first = depth.parts[0].variable * share;
        end = Min(first + share, end);
      }
    }
    depth.chunks.push_back(b.Dim(Iterator::kReduction, "chunk", first, end));
    depth.at.push_back(depth.chunks.back().variable * length);
    if (!is_cut) continue;
    depth.terms.push_back(b.Dim(Iterator::kReduction, "k", 0,
                                Min(length, sizes[d] - depth.at.back())));
    depth.at.back() = depth.at.back() + depth.terms.back().variable;
  }
  return depth;
}

struct TileForm {
  bool is_packed;
  int64_t vectors;
};

class Tiler {
 public:
  Tiler(const Factor& left, const Factor& right, ElementType element,
        const ProductTile& tile, Builder& b)
      : left_(left),
        right_(right),
        element_(element),
        b_(b),
        sizes_(ProductSizes::Of(left, right)),
        blocking_(
            ProductBlocking::Choose(sizes_, element, PitchOf(right, b), tile)),
        task_rows_(blocking_.tiles * blocking_.rows),
        task_columns_(blocking_.strips * blocking_.columns()),
        position_(left, b),
        column_(Parallel("column", sizes_.n).variable),
        batch_(DimsOver(b, Iterator::kParallel, "batch",
                        left.DimsOf(left.batching()))),
        depth_(CutDepth(left.DimsOf(left.contracting()), blocking_, b)),
        panel_(Parallel("panel",
                        CeilDiv(sizes_.n, task_columns_ * blocking_.panel))),
        in_panel_(Parallel(
            "across",
            Min(blocking_.panel, CeilDiv(sizes_.n, task_columns_) -
                                     panel_.variable * blocking_.panel))),
        across_(panel_.variable * blocking_.panel +
                (blocking_.panel > 1 ? in_panel_.variable : 0)),
        down_(Parallel("down", CeilDiv(sizes_.m, task_rows_))),
        tile_(Parallel("tile", Min(blocking_.tiles,
                                   CeilDiv(sizes_.m, blocking_.rows) -
                                       down_.variable * blocking_.tiles))),
        strip_(Parallel("strip", Min(blocking_.strips,
                                     Strips() - across_ * blocking_.strips))),
        lane_(Parallel("lane", blocking_.lanes)),
        facts_(FactsAboutRows()) {}

  Value Build() {
    left_read_ = ReadLeft();
    ReadRight();
    // The tasks that read the same strips follow one another.
    LoopSpec loop = {Joined<LoopDim>({batch_, depth_.parts, {panel_, down_}})};
    left_read_.data = Convert(left_read_.data, element_);
    std::vector<Value*> inputs;
    for (Value* data : {&left_read_.data, &in_place_.data, &packed_}) {
      if (!*data) continue;
      inputs.push_back(data);
      loop.inputs.push_back(BufferOf(*data, b_));
    }
    Indexes dims;
    for (const LoopDim& dim : Joined<LoopDim>({batch_, depth_.parts}))
      dims.push_back(dim.upper());
    dims.insert(dims.end(), {sizes_.m, sizes_.n});
    const Value product = NewBuffer(Type::Ranked(element_, dims), b_);
    loop.outputs = {product};
    b_.Loop(loop, [&](absl::Span<const Value> buffers) {
      for (size_t i = 0; i < inputs.size(); ++i) *inputs[i] = buffers[i];
      ForEach(blocking_.panel > 1 ? Dims{in_panel_} : Dims(),
              [&] { EmitTask(buffers.back()); });
      return Values();
    });
    const Value sums = ContentsOf(product, b_);
    return depth_.parts.empty() ? sums : Sum(sums, {std::ssize(batch_)});
  }

 private:
  LoopDim Parallel(absl::string_view stem, const Index& count) const {
    return b_.Dim(Iterator::kParallel, stem, 0, count);
  }

  void ForEach(Dims dims, absl::FunctionRef<void()> body) const {
    if (dims.empty()) return body();
    b_.Loop({std::move(dims)}, [&](auto) {
      body();
      return Values();
    });
  }

  void When(const Indexes& conditions,
            absl::Span<const absl::FunctionRef<void()>> branches) const {
    OpSpec when = {Opcode::kWhen, {}, {{"where", conditions}}};
    for (const auto& branch : branches) {
      when.regions.push_back(b_.Region({}, [&](auto) {
        branch();
        return Values();
      }));
    }
    b_.Create(std::move(when));
  }

  Index Strips() const { return CeilDiv(sizes_.n, blocking_.columns()); }

  // A tile takes single elements, so it needs only that whole cache lines are
  // used: by one row's terms, or by neighbouring rows.
  Read ReadLeft() const {
    if (std::optional<Read> input = position_.read.ThroughWindows())
      return *std::move(input);
    Read read = position_.read.BeforeMoves();
    if (read.IsContiguousAlong(position_.contracting())) return read;
    const Index stride = read.StrideAlong(position_.contracting()).value_or(1);
    const bool is_worth_a_copy =
        Mod(stride * ByteWidth(element_), kConflictingStride) == 0 &&
        Guess(sizes_.n) >= kManyStrips * blocking_.columns();
    if (read.IsContiguousAlong(position_.free()) && !is_worth_a_copy)
      return read;
    return {Arranged(left_, Joined(left_.groups)), position_.all()};
  }

  // Finds in_place_, packed_, or both if the call's sizes are to choose.
  void ReadRight() {
    const Indexes batch = left_.DimsOf(left_.batching());
    const Indexes depth = left_.DimsOf(left_.contracting());
    const Value matrices = Reshape(
        Arranged(right_,
                 Joined<int64_t>(
                     {right_.batching(), right_.contracting(), right_.free()})),
        Shape(Joined<Index>({batch, depth, {sizes_.n}})));
    const Read whole = {
        matrices, Joined<Index>({VariablesOf(batch_), depth_.at, {column_}})};
    const Read early = whole.BeforeMoves();
    const bool has_rows = early.IsContiguousAlong({column_});
    if (!blocking_.packs) {
      in_place_ = has_rows ? early : whole;
      return;
    }
    packed_strips_ = Strips();
    if (has_rows && !sizes_.m.is_constant()) {
      in_place_ = early;
      packed_strips_ = Strips() * Max(Min(sizes_.m - kFewRows, 1), 0);
    }
    // Rows that lie far apart would fight for a few of the cache's sets.
    Indexes dims = Joined<Index>({batch, {packed_strips_}, depth});
    dims.emplace_back(blocking_.columns());
    packed_ =
        Reindex(matrices, 0, Shape(dims), {},
                [&](absl::Span<const Index> position, auto) {
                  Source source = {{position.begin(), position.end()}};
                  source.at.back() =
                      position[batch.size()] * dims.back() + position.back();
                  source.at.erase(source.at.begin() + std::ssize(batch));
                  return source;
                });
    packed_ = Convert(packed_, element_);
  }

  void EmitTask(Value product) const {
    const Value sums =
        NewBuffer(Type::Ranked(element_, {task_rows_, task_columns_}), b_);
    if (!depth_.chunks.empty()) {
      const Dims all = DimsOver(b_, Iterator::kParallel, "i", sums.dims());
      ForEach(all, [&] { b_.Store(0, sums, VariablesOf(all)); });
    }
    ForEach(depth_.chunks, [&] { EmitChunk(sums); });
    const Indexes first = {down_.variable * task_rows_,
                           across_ * task_columns_};
    const LoopDim row = Parallel("row", Min(task_rows_, sizes_.m - first[0]));
    const LoopDim column =
        Parallel("column", Min(task_columns_, sizes_.n - first[1]));
    ForEach({row, column}, [&] {
      StoreInside(b_, b_.Load(sums, {row.variable, column.variable}), product,
                  Joined<Index>(
                      {VariablesOf(batch_),
                       VariablesOf(depth_.parts),
                       {first[0] + row.variable, first[1] + column.variable}}));
    });
  }

  bool RowsHaveStaticPlaces() const {
    const Indexes dims = left_.DimsOf(left_.free());
    return dims.empty() || std::all_of(dims.begin() + 1, dims.end(),
                                       std::mem_fn(&Index::is_constant));
  }

  // What is true of every tile, but the bounds checks can't prove.
  Indexes FactsAboutRows() const {
    const Indexes dims = left_.DimsOf(left_.free());
    Indexes facts;
    if (RowsHaveStaticPlaces()) {
      for (int64_t r = 0; r < blocking_.rows; ++r) {
        for (const Index& bound : BoundsOf(PlaceOfRow(r), dims))
          facts.push_back(bound);
      }
      return facts;
    }
    for (size_t d = 0; d < dims.size(); ++d) {
      facts.push_back(dims[d] - 1);
      facts.push_back(Product(absl::MakeConstSpan(dims).subspan(d)) - 1);
    }
    return facts;
  }

  // Symbolic sizes that turn out small have code of their own.
  void EmitChunk(Value sums) const {
    const auto emit_for_columns = [&](bool is_packed) {
      const auto wide = [&] {
        EmitTiles({is_packed, blocking_.vectors}, sums);
      };
      if (sizes_.n.is_constant()) return wide();
      When({sizes_.n - blocking_.lanes - 1}, {wide, [&] {
                                                EmitTiles({is_packed, 1}, sums);
                                              }});
    };
    if (!in_place_.data || !packed_) return emit_for_columns(bool{packed_});
    When({packed_strips_ - Strips()},
         {[&] { emit_for_columns(true); },
          [&] {
            EmitTiles({false, blocking_.vectors}, sums);
          }});
  }

  void EmitTiles(const TileForm& form, Value sums) const {
    const auto emit = [&] { ForEach({lane_}, [&] { EmitTile(form, sums); }); };
    ForEach({tile_, strip_},
            [&] { facts_.empty() ? emit() : When(facts_, {emit}); });
  }

  // A row past the end repeats another, and is not stored.
  Indexes PlaceOfRow(int64_t r) const {
    const Indexes dims = left_.DimsOf(left_.free());
    const Index first =
        down_.variable * task_rows_ + tile_.variable * blocking_.rows;
    if (RowsHaveStaticPlaces())
      return Delinearize(Max(first, Min(first + r, sizes_.m - 1)), dims);
    Indexes place = Delinearize(first + r, dims);
    place[0] = Mod(place[0], dims[0]);
    return place;
  }

  void EmitTile(const TileForm& form, Value sums) const {
    const Values tile =
        b_.Loop({.dims = depth_.terms,
                 .initial_values = Values(blocking_.rows * form.vectors,
                                          b_.Constant(element_, 0))},
                [&](auto carried) { return Accumulate(form, carried); });
    for (int64_t i = 0; i < std::ssize(tile); ++i) {
      const Indexes at = {tile_.variable * blocking_.rows + i / form.vectors,
                          strip_.variable * blocking_.columns() +
                              i % form.vectors * blocking_.lanes +
                              lane_.variable};
      b_.Store(depth_.chunks.empty() ? tile[i] : b_.Load(sums, at) + tile[i],
               sums, at);
    }
  }

  Value LoadLeft(int64_t r) const {
    const Indexes at = left_read_.At(
        position_.all(),
        Joined<Index>({VariablesOf(batch_), PlaceOfRow(r), depth_.at}));
    Indexes where = BoundsOf(at, left_read_.data.dims());
    for (const Index& fact : facts_) std::erase(where, fact);
    return b_.Make(
        {Opcode::kLoad, {left_read_.data}, {{"at", at}, {"where", where}}});
  }

  Value LoadRight(bool is_packed, int64_t vector) const {
    const Index strip = across_ * blocking_.strips + strip_.variable;
    const Index column = vector * blocking_.lanes + lane_.variable;
    if (!is_packed) {
      const Indexes at =
          in_place_.At({column_}, {strip * blocking_.columns() + column});
      return Convert(LoadInside(b_, in_place_.data, at), element_);
    }
    Indexes at = Joined<Index>({VariablesOf(batch_), {strip}, depth_.at});
    at.push_back(column);
    return b_.Load(packed_, at);
  }

  Values Accumulate(const TileForm& form, absl::Span<const Value> sums) const {
    Values vectors;
    for (int64_t v = 0; v < form.vectors; ++v)
      vectors.push_back(LoadRight(form.is_packed, v));
    Values next;
    for (int64_t r = 0; r < blocking_.rows; ++r) {
      const Value x = LoadLeft(r);
      for (const Value y : vectors) {
        const Value sum = sums[next.size()];
        next.push_back(IsFloat(element_) ? MultiplyAdd(x, y, sum)
                                         : x * y + sum);
      }
    }
    return next;
  }

  const Factor& left_;
  const Factor& right_;
  const ElementType element_;
  Builder& b_;
  const ProductSizes sizes_;
  const ProductBlocking blocking_;
  const int64_t task_rows_;
  const int64_t task_columns_;
  // No loop has these variables; tiles put their own places in for them.
  const FactorPosition position_;
  const Index column_;

  const Dims batch_;
  const Depth depth_;
  const LoopDim panel_;
  const LoopDim in_panel_;
  const Index across_;  // Counts tasks.
  const LoopDim down_;
  const LoopDim tile_;
  const LoopDim strip_;
  const LoopDim lane_;
  const Indexes facts_;

  Read left_read_;
  Read
      in_place_;  // The right factor, in terms of the batch, depth and column_.
  Value packed_;  // [batch..., strip, depth..., column]
  Index packed_strips_;
};

// The right factor should have many columns and little to transpose.
bool IsBetterTransposed(const Factor& left, const Factor& right,
                        ElementType element, const ProductTile& tile,
                        Builder& b) {
  if (left.value.DefinedBy(Opcode::kReindex) != nullptr) return false;
  const ProductSizes sizes = ProductSizes::Of(left, right);
  return TiledCycles(ProductSizes::Of(right, left), element, PitchOf(left, b),
                     tile) +
             TransposeCycles(sizes.m, sizes.n) + kKernelCycles <
         TiledCycles(sizes, element, PitchOf(right, b), tile);
}

}  // namespace

Value TiledProduct(const Factor& left, const Factor& right, ElementType element,
                   const ProductTile& tile, Builder& b) {
  if (!IsBetterTransposed(left, right, element, tile, b))
    return Tiler(left, right, element, tile, b).Build();
  const int rank = static_cast<int>(left.batching().size()) + 2;
  return Transpose(Tiler(right, left, element, tile, b).Build(),
                   SwapOfLastAxes(rank));
}

}  // namespace graft
