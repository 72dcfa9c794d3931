// Counts what the calling thread takes from operator new.

#ifndef GRAFT_TOOLS_BENCH_HEAP_H_
#define GRAFT_TOOLS_BENCH_HEAP_H_

#include <cstdint>

namespace graft::bench {

// All three count from the last assignment to it.
struct Heap {
  int64_t allocations = 0;
  int64_t bytes = 0;
  int64_t peak_bytes = 0;
};

Heap& ThreadHeap();

}  // namespace graft::bench

#endif  // GRAFT_TOOLS_BENCH_HEAP_H_
