// Seeded programs whose results are the same, bit for bit, however they are
// compiled. Only the bits of a NaN are left open.

#ifndef GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PROGRAM_H_
#define GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PROGRAM_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graft/ir/module.h"

namespace graft::fuzz {

// A value with a name is exact, and any other of its type could take its place.
// If the name starts with this, it holds only -3, -1, 1 and 3, and so must the
// other: sums and products of these are exact in any order.
inline constexpr absl::string_view kSmall = "small";

struct RandomProgram {
  struct Call {
    Bindings sizes;
    std::vector<Tensor> inputs = {};
  };

  Module module;
  // Of different sizes, where the program's are symbolic.
  std::vector<Call> calls;
};

// Its sizes lie around the widths of vectors and warps, and its tensors hold at
// most about `max_elements`.
absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t seed,
                                                int64_t max_elements);

// Mostly hand-written loops and reindexes, whose indices may be out of bounds,
// overflow or divide by zero. The builder refuses a few of them.
absl::StatusOr<RandomProgram> MakeWildProgram(uint64_t seed,
                                              int64_t max_elements);

// True if each size is a constant or a symbol.
bool SuitsAnInput(const Shape& shape);
// Data for an input. Unless it is small, it has NaN, infinities and limits.
Tensor RandomData(Value input, const Bindings& sizes, uint64_t seed);

// One program that computes all of these, which must have equally many calls.
absl::StatusOr<RandomProgram> Join(absl::Span<const RandomProgram> programs);

// A program with as few ops, outputs and calls as it can find that still fails.
RandomProgram Shrink(RandomProgram program,
                     absl::FunctionRef<bool(const RandomProgram&)> fails);

}  // namespace graft::fuzz

#endif  // GRAFT_TESTS_BACKENDS_FUZZ_RANDOM_PROGRAM_H_
