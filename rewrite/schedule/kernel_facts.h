// What a backend looks at to choose a kernel's schedules.

#ifndef GRAFT_REWRITE_SCHEDULE_KERNEL_FACTS_H_
#define GRAFT_REWRITE_SCHEDULE_KERNEL_FACTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/op.h"

namespace graft {

struct AccessFacts {
  Value buffer;
  Index offset;
  bool is_store;
  // The dimensions on which the run-time values in its offset depend.
  std::vector<std::string> gathers_along = {};
  // For a local array: the dimensions whose iterations each have their own.
  bool is_local = false;
  std::vector<std::string> owners = {};
};

struct DimFacts {
  std::string name;
  Index extent;
  // Its iterations can run side by side in one body, as lanes or as copies.
  bool can_interleave = false;
  int period = 1;  // See rewrite/period.h.
};

struct LoopFacts {
  Index Iterations() const;
  // The same, with a guess for each unknown size.
  double TypicalIterations() const;
  // An estimate of the scalar cycles of the whole loop, and of one iteration.
  Index Cycles() const;
  Index CyclesPerIteration() const;
  // Those of the body and of all the loops in it.
  std::vector<AccessFacts> AllAccesses() const;
  int AllOps() const;
  int64_t AllLocalBytes() const;

  std::vector<DimFacts> dims;
  // Its iterations may run in any order, and so on different threads.
  bool is_reorderable = false;
  // Some op in it, at any depth, RunsInOrder.
  bool holds_ordered_op = false;
  int accumulators = 0;
  // Of the body itself, without its inner loops.
  int ops = 0;
  int cycles = 0;
  // The cycles of the longest run of ops that wait for each other.
  int chain = 0;
  int64_t local_bytes = 0;
  std::vector<AccessFacts> accesses;
  std::vector<LoopFacts> inner;
};

struct KernelFacts {
  // The iterations of the longest loop in the body; 0 if there is none.
  Index LongestRow() const;
  Index StoredBytes() const;

  LoopFacts root;
  int widest_bytes = 1;  // Of the values that would be vectors.
  // Threads may share the loops in the body with no barrier but for shared
  // memory: none of them depends on what another iteration or loop stores.
  bool can_share_rows = false;
  bool can_cut = false;
  // All the points of the domain take the same path through the body.
  bool has_one_path = false;
  int64_t indexed_bytes = 0;  // Of one point's IndexedArrays.
  // It came from a cut or a tiling, and gets one variant with neither.
  bool is_part = false;
  // If all of these are at least 0, 32 bits hold every index.
  std::vector<Index> narrow_if;
};

// For a kernel in normal form.
KernelFacts FactsOf(const Op& kernel);

// A typical value for a size, where only a choice of schedule depends on it.
int64_t Guess(const Index& size);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_KERNEL_FACTS_H_
