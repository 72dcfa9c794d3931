// Checks a rewrite by interpreting the program before and after it.

#ifndef GRAFT_REWRITE_TESTING_EQUIVALENCE_H_
#define GRAFT_REWRITE_TESTING_EQUIVALENCE_H_

#include <optional>

#include "absl/status/status.h"
#include "graft/ir/module.h"

namespace graft {

// What the trials use, and how closely results must agree.
struct EquivalenceOptions {
  struct Range {
    double low;
    double high;
  };

  // As in CompareTensors.
  double tolerance = 0;
  // Keeps all input elements in [low, high). Otherwise the second call of each
  // trial mixes in NaN, infinities, signed zeros and each type's limits, and
  // the first trial goes on until each input has held them all.
  std::optional<Range> inputs = {};
  int trials = 12;
};

// Each trial picks sizes (0 and 1 among them), ranks and an RNG state, and
// calls both modules at least twice. Succeeds if their results and globals
// agree, if they refuse the same inputs, and if they accept some.
absl::Status CheckEquivalence(const Module& before, const Module& after,
                              const EquivalenceOptions& options = {});

}  // namespace graft

#endif  // GRAFT_REWRITE_TESTING_EQUIVALENCE_H_
