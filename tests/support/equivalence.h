// CheckEquivalence, as an assertion.

#ifndef GRAFT_TESTS_SUPPORT_EQUIVALENCE_H_
#define GRAFT_TESTS_SUPPORT_EQUIVALENCE_H_

#include "graft/rewrite/testing/equivalence.h"
#include "tests/support/testing.h"

namespace graft {

inline testing::AssertionResult ComputeTheSame(
    const Module& before, const Module& after,
    const EquivalenceOptions& options = {}) {
  return IsOk(CheckEquivalence(before, after, options));
}

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_EQUIVALENCE_H_
