// Factorisations and solves of one matrix, as pipelines of tasks on its tiles.
// The tiles depend on the sizes alone, so threads change no result.

#ifndef GRAFT_BACKENDS_CPU_TILED_SOLVES_H_
#define GRAFT_BACKENDS_CPU_TILED_SOLVES_H_

#include <cstdint>

#include "graft/backends/cpu/openblas.h"
#include "graft/backends/cpu/threads.h"

namespace graft::blas {

struct Tiling {
  int64_t size;     // Of a tile's side. A small matrix is one tile.
  int64_t breadth;  // The tiles along a side: how many tasks may overlap.
  int64_t tasks;
};

// Factors the lower triangle and zeroes the upper one. A factor that fails is
// all NaN. The tasks keep a note in `failed`.
Tiling CholeskyTiling(int64_t order);
void CholeskyTask(const Routines& blas, const Tiling& tiling, const Task& task,
                  const Matrix& a, ElementType element, int32_t& failed);

// As Routines::Lu.
Tiling LuTiling(int64_t rows, int64_t columns);
void LuTask(const Routines& blas, const Tiling& tiling, const Task& task,
            const Matrix& a, int32_t* pivots);

// As Routines::Solve. Only right-hand sides that are too few to share among
// threads make more than one task.
Tiling SolveTiling(int64_t order, int64_t sides);
void SolveTask(const Routines& blas, const Tiling& tiling, const Task& task,
               const Triangle& a, const Matrix& x);

}  // namespace graft::blas

#endif  // GRAFT_BACKENDS_CPU_TILED_SOLVES_H_
