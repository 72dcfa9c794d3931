// The index algebra takes each divisor to be positive, which the sizes of an
// empty tensor are not.

#ifndef GRAFT_REWRITE_DIVISORS_H_
#define GRAFT_REWRITE_DIVISORS_H_

#include <vector>

#include "graft/ir/index.h"

namespace graft {

// Adds what must be at least 0 for the index's divisors to be positive, unless
// that is proved or is among the guards already.
void GuardDivisors(const Index& index, std::vector<Index>& guards);

}  // namespace graft

#endif  // GRAFT_REWRITE_DIVISORS_H_
