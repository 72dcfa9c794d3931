// Every kind of triangular solve, with data, and a check of a solution that
// uses no solver.

#ifndef GRAFT_TESTS_SUPPORT_SOLVE_CASES_H_
#define GRAFT_TESTS_SUPPORT_SOLVE_CASES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graft/ir/tensor.h"
#include "graft/ir/tensor_ops.h"
#include "gtest/gtest.h"

namespace graft {

struct SolveCase {
  // As in "c64 left lower unit adjoint".
  std::string ToString() const;
  // Holds if op(a) x, or x op(a), is b to within the rounding of `element`.
  testing::AssertionResult IsSolvedBy(const Tensor& x) const;

  ElementType element;
  SolveOptions options;
  Tensor a;  // NaN wherever a solve must not read. Perhaps without a batch.
  Tensor b;
};

// Well-conditioned systems of that order, with `sides` right-hand sides.
SolveCase MakeSolveCase(ElementType element, const SolveOptions& options,
                        const std::vector<int64_t>& batch, int64_t order,
                        int64_t sides);
// The 24 kinds: side, triangle, diagonal and transposition.
std::vector<SolveOptions> AllSolveOptions();
// The 96 cases: each kind in f32, f64, c64 and c128.
std::vector<SolveCase> AllSolveCases(const std::vector<int64_t>& batch,
                                     int64_t order, int64_t sides);

// A program from the inputs "a" and "b", of static shapes, to "x".
absl::StatusOr<Module> SolveProgram(const SolveCase& solve);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SOLVE_CASES_H_
