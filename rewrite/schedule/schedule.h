// How a kernel is laid out on a processor, as plain data. A backend chooses
// schedules from a kernel's facts; the schedule pass applies them.

#ifndef GRAFT_REWRITE_SCHEDULE_SCHEDULE_H_
#define GRAFT_REWRITE_SCHEDULE_SCHEDULE_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graft/ir/index.h"

namespace graft {

// Cuts one dimension of a loop into nested parts, outermost first:
//
//   block, serial loop, unrolled copies, groups or threads, vector lanes.
//
// Only the kernel's domain has blocks and groups. Elsewhere the serial loop
// covers whatever the other parts leave.
struct Split {
  int64_t step() const { return int64_t{copies} * groups * threads * lanes; }

  Index serial = 1;
  int copies = 1;
  int groups = 1;
  int threads = 1;
  int lanes = 1;
  // Whole steps run unguarded, and a second loop does the rest.
  bool peel = false;
  // The variant's conditions promise that one step is enough.
  bool is_one_step = false;
  // The copies go inside the lanes, so each lane has a run of neighbours. It
  // needs `peel`, and no threads.
  bool has_runs = false;
};

// Makes a kernel of each inner loop, whose chunks run in parallel.
struct Cut {
  Index chunk = 0;  // Iterations in one chunk; 0 for no cut.
  // Chunks are the first dimension of the new domains, and not the last.
  bool chunks_first = false;
};

// Reads transposed inputs through square tiles in shared memory.
struct Tiling {
  int size = 0;        // 0 for no tiling.
  std::string across;  // The dimension along which those inputs are contiguous.
};

// Keeps what one inner loop computes for the later ones, in a local array.
struct Staging {
  int64_t longest_row = 0;  // As the variant's conditions promise; 0 for none.
  // Spread over the group's registers. Loads are then worth keeping too.
  bool in_registers = false;
};

// For processors that run one thread's instructions in order.
struct Grouping {
  // Scalar accesses to an aligned word of up to this size become one.
  int word_bytes = 0;
  // Loads of up to this many bytes in all are issued before any is used.
  int batch_bytes = 0;
};

struct Schedule {
  std::string ToString() const;

  // With either of these, the new kernels get schedules of their own.
  Cut cut = {};
  Tiling tiling = {};

  // Each loop becomes one dimension, under the name of its last.
  bool flatten = false;
  std::map<std::string, Split> splits = {};  // By the dimension's name.
  Staging staging = {};
  Grouping grouping = {};
  // With a thread for each point: its indexed arrays are in shared memory.
  bool arrays_in_shared_memory = false;
  bool narrow_indices = false;
  Index streaming = 0;  // Vector stores bypass the caches if this is positive.
  // Vector loads ask for the memory this far ahead of them.
  int prefetch_bytes = 0;
  bool gathers = false;  // A load may take a vector of offsets.
};

// The threads that share a row, or that each take an element of the domain.
int GroupSize(const Schedule& schedule);

// The first variant whose conditions all hold (are at least 0) is the one that
// runs. All are compiled at once, so that no size waits for a compiler.
struct Variant {
  std::vector<Index> conditions;
  Schedule schedule;
  // Equal values under the conditions, in forms that prove more.
  Substitution assumptions = {};
};

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_SCHEDULE_H_
