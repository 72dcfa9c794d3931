// What the passes need to know of a backend.

#ifndef GRAFT_REWRITE_TARGET_H_
#define GRAFT_REWRITE_TARGET_H_

#include <functional>
#include <string>

namespace graft {


struct KernelFacts;
struct Variants;

struct Target {
  std::string name;
  // Triangular solves up to this static order may become generated code.
  int max_generated_solve_order = 0;
  // Picks the ways to run a kernel. See rewrite/schedule/schedule.h.
  std::function<void(const KernelFacts&, Variants&)> choose_schedules;
};

}  // namespace graft

#endif  // GRAFT_REWRITE_TARGET_H_
