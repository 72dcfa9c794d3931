// The ops rng and rng_bit_generator as elementwise arithmetic. docs/numerics.md
// defines the mapping from the state to the numbers.

#ifndef GRAFT_REWRITE_LOWERINGS_RANDOM_EXPAND_RNG_H_
#define GRAFT_REWRITE_LOWERINGS_RANDOM_EXPAND_RNG_H_

#include "graft/ir/builder.h"
#include "graft/rewrite/engine/rule.h"

namespace graft {

Replacement ExpandRng(const Match& m, Builder& b);
Replacement ExpandRngBitGenerator(const Match& m, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_RANDOM_EXPAND_RNG_H_
