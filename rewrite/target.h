// What the passes need to know of a backend.

#ifndef GRAFT_REWRITE_TARGET_H_
#define GRAFT_REWRITE_TARGET_H_

#include <functional>
#include <string>
#include <vector>

namespace graft {

struct KernelFacts;
struct Variant;

// The sums of a matrix product that fit the vector registers.
struct ProductTile {
  int rows = 0;  // 0 leaves large products to the library.
  int vectors = 0;
  int vector_bytes = 0;
};

struct Target {
  std::string name;
  // Triangular solves up to this static order may become generated code.
  int max_generated_solve_order = 0;
  // Picks the ways to run a kernel. See rewrite/schedule/schedule.h.
  std::function<std::vector<Variant>(const KernelFacts&)> choose_schedules;
  // As on a GPU: one thread is slow, so a long serial loop is worth much work
  // to avoid.
  bool has_many_threads = false;
  ProductTile product_tile = {};
};

}  // namespace graft

#endif  // GRAFT_REWRITE_TARGET_H_
