#include "graft/rewrite/lowerings/products/product_blocking.h"

#include <algorithm>
#include <limits>

#include "graft/rewrite/schedule/kernel_facts.h"

namespace graft {
namespace {

// More would run out of registers for the rows' addresses.
constexpr int64_t kMaxTileRows = 8;
// A task's sums live on its thread's stack.
constexpr int64_t kTaskBytes = 48 << 10;
// These count vectors, since caches are larger where vectors are wider. What a
// task reads of the right factor stays in the second-level cache.
constexpr int64_t kMaxPanel = 6 << 10;
constexpr int64_t kMaxStrip = 8 << 10;
// A narrower panel is faster, if the left factor is cheap to read again.
constexpr int64_t kNarrowPanel = 1536;
constexpr int64_t kMaxCachedLeft = 128 << 10;
// A right factor of this size is in the cache as a whole, however it is read.
constexpr int64_t kMaxCompact = 14 << 10;
// Sums start afresh after this many terms, to keep their error small.
constexpr int64_t kMaxChunk = 4096;
constexpr int64_t kTilesInChunkedTask = 16;
// Under few rows, this many of the right factor's are read at a time, each as a
// stream that the processor can foresee.
constexpr int64_t kStreams = 16;
constexpr int64_t kEnoughTasks = 32;

// In cycles, for one element.
constexpr double kCopyCycles = 0.2;
constexpr double kTransposeCycles = 0.7;

// With a typical value for each symbol.
double Size(const Index& size) {
  Bindings symbols;
  size.ForEachName([&](const AtomPtr& symbol) {
    symbols[symbol->name] = Guess(Index::Of(symbol));
  });
  return static_cast<double>(std::max<int64_t>(
      size.Evaluate(symbols).value_or(std::numeric_limits<int64_t>::max()), 1));
}

void ChooseTile(const ProductSizes& sizes, const ProductTile& tile,
                ProductBlocking& blocking) {
  const int64_t registers = int64_t{tile.rows} * tile.vectors;
  // A little narrower, one tile takes all the rows.
  const int64_t widest =
      sizes.m.is_constant() && sizes.m.constant() <= kMaxTileRows
          ? std::min<int64_t>(registers / Guess(sizes.m), tile.vectors)
          : tile.vectors;
  blocking.vectors = EvenShare(CeilDiv(sizes.n, blocking.lanes), widest);
  blocking.rows =
      EvenShare(sizes.m, std::min(registers / blocking.vectors, kMaxTileRows));
}

}  // namespace

int64_t EvenShare(const Index& total, int64_t most) {
  most = std::max<int64_t>(most, 1);
  if (!total.is_constant() || total.constant() < 1) return most;
  return CeilDiv(total, CeilDiv(total, most)).constant();
}

ProductBlocking ProductBlocking::Choose(const ProductSizes& sizes,
                                        ElementType element, const Pitch& pitch,
                                        const ProductTile& tile) {
  ProductBlocking b = {.lanes = tile.vector_bytes / ByteWidth(element)};
  ChooseTile(sizes, tile, b);
  const Index tiles = CeilDiv(sizes.m, b.rows);
  const Index strips = CeilDiv(sizes.n, b.columns());
  const int64_t most_tiles =
      kTaskBytes / (b.rows * b.vectors * tile.vector_bytes);
  const bool is_compact =
      pitch && (ProveAtMost(*pitch, b.columns()) ||
                ProveAtMost(sizes.k * *pitch, kMaxCompact * b.lanes));
  const bool is_streamed =
      pitch && !is_compact && ProveAtMost(sizes.m, kFewRows);
  b.packs = !pitch || !(is_compact || is_streamed);

  if (is_streamed) {
    b.chunk = kStreams;
    b.tiles = Guess(tiles);
    b.strips = EvenShare(strips, most_tiles / b.tiles);
    b.terms_in_part = 16 * kStreams;
  } else if (ProveAtMost(sizes.k, std::min(kMaxStrip / b.vectors, kMaxChunk))) {
    const int64_t panel =
        ProveAtMost(sizes.m * sizes.k, kMaxCachedLeft * b.lanes) ? kNarrowPanel
                                                                 : kMaxPanel;
    const int64_t for_threads = static_cast<int64_t>(
        std::min(Size(sizes.batch) * Size(tiles) * Size(strips) / kEnoughTasks,
                 static_cast<double>(most_tiles)));
    b.panel = EvenShare(
        strips, std::min(panel / (Guess(sizes.k) * b.vectors), for_threads));
    return b;
  } else {
    b.tiles = EvenShare(tiles, kTilesInChunkedTask);
    b.strips = EvenShare(strips, most_tiles / kTilesInChunkedTask);
    b.chunk = std::min(kMaxPanel / (b.strips * b.vectors), kMaxChunk / 4);
    b.terms_in_part = kMaxChunk;
  }
  const double tasks = Size(sizes.batch) * Size(CeilDiv(tiles, b.tiles)) *
                       Size(CeilDiv(strips, b.strips));
  b.parts = static_cast<int64_t>(std::max(double{kEnoughTasks} / tasks, 1.0));
  return b;
}

double TiledCycles(const ProductSizes& sizes, ElementType element,
                   const Pitch& pitch, const ProductTile& tile) {
  const ProductBlocking b =
      ProductBlocking::Choose(sizes, element, pitch, tile);
  // A cycle does two multiplications or two loads, and eight are in flight.
  const int64_t step =
      std::max({b.rows * b.vectors, b.rows + b.vectors, int64_t{8}});
  const double packing = !b.packs ? 0 : pitch ? kCopyCycles : kTransposeCycles;
  return Size(sizes.k) *
         (Size(CeilDiv(sizes.m, b.rows)) * Size(CeilDiv(sizes.n, b.columns())) *
              static_cast<double>(step) / 2 +
          Size(sizes.n) * packing);
}

double TransposeCycles(const Index& rows, const Index& columns) {
  return Size(rows) * Size(columns) * kTransposeCycles;
}

}  // namespace graft
