// The arithmetic and memory traffic of one launch, counted from its IR.

#ifndef GRAFT_TOOLS_EXPLAIN_WORK_H_
#define GRAFT_TOOLS_EXPLAIN_WORK_H_

#include <map>
#include <string>
#include <vector>

#include "graft/ir/index.h"
#include "graft/ir/op.h"

namespace graft::explain {

// What a launch does with one buffer, in bytes. Neither figure exceeds the
// buffer's size, as if caches served all the accesses that repeat.
struct Traffic {
  Value root;
  bool is_read = false;
  bool is_written = false;
  double read = 0;
  double written = 0;
};

struct Work {
  // Each vector lane counts, and a multiply_add counts twice.
  std::map<std::string, double> operations;
  // In the order of their first accesses.
  std::vector<Traffic> traffic;
  // The data decides a loop or a branch, which was counted as running once.
  bool depends_on_data = false;
};

// Of a scheduled kernel or a library call. A loop whose trips differ in their
// work is sampled, so its share is an estimate.
Work CountWork(Op& op, const Bindings& symbols);

// 0 if it overflows.
double ValueOf(const Index& size, const Bindings& symbols);
bool AllHold(const std::vector<Index>& where, const Bindings& symbols);

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_WORK_H_
