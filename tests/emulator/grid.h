// Runs the blocks and threads of a launch, in a shuffled order.

#ifndef GRAFT_TESTS_EMULATOR_GRID_H_
#define GRAFT_TESTS_EMULATOR_GRID_H_

#include <cuda.h>

#include <random>
#include <vector>

#include "tests/emulator/emulator.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/module.h"

namespace graft::emulator {

struct Grid {
  Kernel kernel;
  int blocks = 0;
  int threads = 0;
  std::vector<void*> arguments;
};

// Stops at the first fault. Adds to `counts` unless that is null. Not for two
// host threads at once.
CUresult RunGrid(const Grid& grid, GlobalMemory& memory, std::mt19937& random,
                 EmulatorCounts* counts);

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_GRID_H_
