#include "graft/backends/cpu/tiled_solves.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace graft::blas {
namespace {

// A smaller factorisation is over before a second thread could help.
constexpr int64_t kMinTiledOrder = 256;
constexpr int64_t kMinTiledSolveOrder = 768;
constexpr int64_t kMaxTiledSolveSides = 48;
constexpr int64_t kSolveTile = 256;

int64_t TilesOf(int64_t extent, int64_t size) {
  return (extent + size - 1) / size;
}

// Small tiles spend their time being packed, and large ones are too few to
// share.
int64_t FactorTile(int64_t order) {
  return std::clamp<int64_t>(order / 10 / 32 * 32, 64, 384);
}

// The last of each row and column of tiles may be short.
Matrix TileOf(const Matrix& a, int64_t size, int64_t i, int64_t j) {
  return a.Part(i * size, j * size, std::min(size, a.rows - i * size),
                std::min(size, a.columns - j * size));
}

// Zeroes the elements whose column exceeds their row by more than `above`.
void ZeroUpper(const Matrix& a, int64_t above) {
  for (int64_t line = 0; line < (a.transposed ? a.rows : a.columns); ++line) {
    const int64_t first =
        a.transposed ? std::max<int64_t>(line + above + 1, 0) : 0;
    const int64_t end =
        a.transposed ? a.columns : std::min<int64_t>(line - above, a.rows);
    if (first >= end) continue;
    std::memset(a.transposed ? a.At(line, first) : a.At(first, line), 0,
                (end - first) * a.width);
  }
}

template <typename Real>
Real* PartsOf(const Matrix& a, int64_t row, int64_t column) {
  return reinterpret_cast<Real*>(a.At(row, column));
}

// Factors a tile on the diagonal of `whole`, and notes a failure.
template <typename Real>
void FactorDiagonalTile(const Routines& blas, const Matrix& tile,
                        const Matrix& whole, bool is_last, int32_t& failed) {
  if (!blas.Cholesky(tile)) failed = 1;
  // OpenBLAS lets a NaN pass, and it may get no further than the diagonal.
  for (int64_t i = 0; i < tile.rows; ++i) {
    if (std::isnan(*PartsOf<Real>(tile, i, i))) failed = 1;
  }
  ZeroUpper(tile, 0);
  for (int64_t i = 0; is_last && failed != 0 && i < whole.rows; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      std::fill_n(PartsOf<Real>(whole, i, j), whole.width / sizeof(Real),
                  std::numeric_limits<Real>::quiet_NaN());
    }
  }
}

}  // namespace

Tiling CholeskyTiling(int64_t order) {
  const int64_t size = order < kMinTiledOrder ? order : FactorTile(order);
  const int64_t tiles = TilesOf(order, size);
  return {size, tiles, tiles * tiles};
}

// A task finishes one tile, from those to its left. They go column by column.
void CholeskyTask(const Routines& blas, const Tiling& tiling, const Task& task,
                  const Matrix& a, ElementType element, int32_t& failed) {
  const int64_t i = task.number % tiling.breadth;
  const int64_t j = task.number / tiling.breadth;
  const auto finished = [&](int64_t row, int64_t column) {
    task.await(column * tiling.breadth + row);
    return TileOf(a, tiling.size, row, column);
  };
  const Matrix tile = TileOf(a, tiling.size, i, j);
  if (i < j) return ZeroUpper(tile, -tiling.size);
  if (i > j) {
    for (int64_t k = 0; k < j; ++k)
      blas.SubtractProduct(finished(i, k), finished(j, k).Adjoint(), tile);
    return blas.Solve({finished(j, j).Adjoint().Transpose(), /*lower=*/true},
                      tile.Transpose());
  }
  for (int64_t k = 0; k < j; ++k) blas.SubtractGram(finished(j, k), tile);
  if (j == 0) failed = 0;
  const auto factor = RealPartOf(element) == ElementType::kF32
                          ? FactorDiagonalTile<float>
                          : FactorDiagonalTile<double>;
  factor(blas, tile, a, j + 1 == tiling.breadth, failed);
}

Tiling LuTiling(int64_t rows, int64_t columns) {
  const int64_t order = std::min(rows, columns);
  if (order < kMinTiledOrder) return {columns, 1, 1};
  const int64_t size = FactorTile(order);
  const int64_t strips = TilesOf(columns, size);
  return {size, strips, (TilesOf(order, size) + 1) * strips};
}

// The tiles are strips of whole columns. Round r applies panel r - 1 to each
// strip on its right. The first of them is then factored, as panel r, while
// other threads go on with the rest.
void LuTask(const Routines& blas, const Tiling& tiling, const Task& task,
            const Matrix& a, int32_t* pivots) {
  if (tiling.tasks == 1) return blas.Lu(a, pivots);
  const int64_t size = tiling.size;
  const int64_t order = std::min(a.rows, a.columns);
  const int64_t round = task.number / tiling.breadth;
  const int64_t j = task.number % tiling.breadth;
  const bool is_last_round = round * size >= order;
  const int64_t top = std::min(round * size, order);
  const Matrix strip =
      a.Part(0, j * size, a.rows, std::min(size, a.columns - j * size));
  const auto rows_of = [](const Matrix& matrix, int64_t first, int64_t end) {
    return matrix.Part(first, 0, end - first, matrix.columns);
  };
  if (j < round) {
    // A panel takes the later swaps once nothing reads it any more.
    if (!is_last_round || j + 1 == round) return;
    task.await(round * tiling.breadth - 1);
    return blas.SwapRows(strip, pivots, (j + 1) * size, order);
  }
  if (round > 0) {
    task.await(task.number - tiling.breadth);
    const int64_t first = (round - 1) * size;
    const Matrix panel = a.Part(0, first, a.rows, top - first);
    const Matrix upper = rows_of(strip, first, top);
    blas.SwapRows(strip, pivots, first, top);
    blas.Solve({rows_of(panel, first, top), /*lower=*/true, /*unit=*/true},
               upper);
    if (top < a.rows) {
      blas.SubtractProduct(rows_of(panel, top, a.rows), upper,
                           rows_of(strip, top, a.rows));
    }
  }
  if (j > round || is_last_round) return;
  blas.Lu(rows_of(strip, top, a.rows), pivots + top);
  for (int64_t i = top; i < std::min(top + size, order); ++i)
    pivots[i] += static_cast<int32_t>(top);
}

Tiling SolveTiling(int64_t order, int64_t sides) {
  if (order < kMinTiledSolveOrder || sides > kMaxTiledSolveSides)
    return {order, 1, 1};
  const int64_t tiles = TilesOf(order, kSolveTile);
  return {kSolveTile, tiles, tiles};
}

// A task finishes some rows of x, in the order of substitution.
void SolveTask(const Routines& blas, const Tiling& tiling, const Task& task,
               const Triangle& a, const Matrix& x) {
  if (tiling.tasks == 1) return blas.Solve(a, x);
  const auto place = [&](int64_t number) {
    return a.lower ? number : tiling.tasks - 1 - number;
  };
  static_assert(kMaxTiledSolveSides <= kSolveTile);
  const int64_t i = place(task.number);
  const Matrix rows = TileOf(x, tiling.size, i, 0);
  for (int64_t earlier = 0; earlier < task.number; ++earlier) {
    task.await(earlier);
    const int64_t k = place(earlier);
    blas.SubtractProduct(TileOf(a.matrix, tiling.size, i, k),
                         TileOf(x, tiling.size, k, 0), rows);
  }
  blas.Solve({TileOf(a.matrix, tiling.size, i, i), a.lower, a.unit}, rows);
}

}  // namespace graft::blas
